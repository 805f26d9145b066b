"""What the words around a formula say about its part in the argument."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z])(?:{pattern})(?![A-Za-z])", re.IGNORECASE)


DEFINES = _words(
    r"let(?:ting|'s define)?(?! us| me|'s)|defin\w+|denot\w+|where|writ(?:e|ing)(?! out| down| this| it)"
    r"|put(?:ting)?(?! this| it| these| everything)"
    r"|call\w*|introduc\w+|abbreviat\w+|shorthand|with|in which|here|model(?:l?ed)?|choose|take|set"
)
REDEFINES = _words(
    r"let(?! us| me|'s)|(?:re)?define[ds]?|denote|now|instead|this time|new|modif\w+|regulari[sz]ed|penali[sz]ed"
    r"|replac\w+|add(?:ing)?|for (?:class|a single|one)"
)
INTRODUCES = _words(
    r"let|where|suppose|assum\w+|here|now|consider|with|given|be|we have|take|denote\w*|define\w*|for|observe|model"
    r"|data"
)
RECALLS = _words(
    r"as (?:before|above|in|defined)|same|recall\w*|again|since|because|still|previous\w*|earlier|from (?:part|problem"
    r"|q|exercise|section|\()"
)
CONCLUDES = _words(
    r"so|thus|hence|therefore|then|gives?|giving|yields?|yielding|get|obtain\w*|find|follows|implies|leads?|becomes?"
    r"|means|shows|conclude|arrive|end up|solv\w+|rearrang\w+|simplif\w+|reduces|i\.e\.|that is|equivalently|which is"
    r"|or"
)
SETS_TO_ZERO = re.compile(
    r"\b(?:set|setting|sets|equat\w+|put|putting|forc\w+)\b[^.]{0,90}?\b(?:to|equal|equals|=)\s*(?:zero|0|⟦0⟧)"
    r"|\bvanish\w*|stationary (?:point|condition|value)|stationarity|first[- ]order (?:optimality )?conditions?"
    r"|\bFOCs?\b|critical points?|\bKKT\b"
    r"|(?:is|be|are|equals?) zero (?:when|at|if|for)|score equations?|normal equations?"
    r"|\bat (?:the|a|an) (?:maximum|minimum|optimum|optimal|mode|maximi[sz]er|minimi[sz]er|solution)",
    re.IGNORECASE,
)
SOLVES = _words(
    r"solv\w+|rearrang\w+|isolat\w+|multiply\w*|divid\w+|both sides|maximi[sz]er|minimi[sz]er|solution|update"
    r"|estimat\w+|MLE|MAP"
)
DIFFERENTIATES = _words(r"differentiat\w+|tak\w+ (?:the |its )?(?:partial )?(?:derivative|gradient)s?")
CONSTRAINS = _words(
    r"subject to|s\.t\.|such that|constrain\w+|satisf\w+|suppos\w+|assum\w+|requir\w+|impos\w+|need|must|provided"
    r"|want|conditions?|given that|obey\w*|restrict\w+|normali[sz]ed so|(?<=[\w⟧] )so that|equation|boundary"
    r"|there exists?"
)
SUPPOSES = _words(r"if|when|whenever|in case|in the (?:special )?case|for|at|iff|unless|e\.g\.|say|example")
ASKS = _words(r"show(?! that this)|prove|verify|derive|deduce|check that|want to show|claim that")
ASSERTS = _words(
    r"expand\w*|identity|not(?:e|ice|ing) that|observe|rewrit\w+|we have|fact|us(?:e|ed|ing)|simplif\w+|recall|lemma"
    r"|complet\w+ the square|by|since|because|can be written|writ\w+ out|factor\w*|formula|rule|inequality|trick"
    r"|decompos\w+"
)
USES_CONDITION = _words(
    r"plug\w*|substitut\w+|insert\w+|evaluat\w+ at|at (?:the|this|that|a) \w+|normal equations?|optimal\w*|optimum"
    r"|constraint|stationar\w+|first[- ]order|by assumption|special case|in this case"
)
SPECIALISES = re.compile(
    r"(?i)\b(?:if|when|for|under|with|in the \w+ case)\b.*\b(?:reduces|collapses|simplifies|becomes|recover)"
    r"|special case|without loss|w\.?l\.?o\.?g|for simplicity"
)
CONDITIONAL = _words(r"fixed|given|condition(?:al(?:ly)?|ed)|true|frequentist|sampling")
MARGINAL = _words(r"marginal\w*|total|predictive|unconditional\w*|tower|iterated|conditioning|overall|integrating")
APPROXIMATES = _words(
    r"approximat\w+|taylor|asymptotic\w*|to (?:first|second|leading) order|for (?:large|small)|neglect\w*|stirling"
    r"|roughly|in the limit"
)
MISTAKEN = _words(r"incorrect\w*|wrong\w*|mistake\w*|tempting|not true|is false|erroneous\w*|naively")
DROPS_CONSTANTS = re.compile(
    r"(?:drop\w*|ignor\w+|omit\w*|discard\w*|neglect\w*|up to|absorb\w*|leav\w+ out|remov\w+|without)\b[^.]{0,50}?"
    r"\b(?:constants?|terms?|factors?|everything|anything)|(?:keep\w*|retain\w*|collect\w*|look\w*) only|only (?:keep"
    r"|retain|the \w+ (?:that|which|involv|depend))"
    r"|(?:terms?|parts?|factors?) (?:that |which )?(?:do(?:es)? not|don't|involv|depend|contain)|as a function of",
    re.IGNORECASE,
)
VARYING = re.compile(
    r"(?:function of|depend\w* on|independent of|involv\w+|contain\w*|without(?: an?)?|free of|constant in|terms in"
    r"|with respect to|w\.r\.t\.?|(?:mi|ma)\w+i[sz]\w+ over) (?:the \w+ )?(⟦\d+⟧(?:(?:,? and |,? or |, )⟦\d+⟧)*)"
)
HOLDS_FIXED = re.compile(
    r"\bfix(?:ed|ing)?\b|\bheld\b|\bfrozen\b|\bas (?:a )?(?:constants?|known|given)\b|(?:hold|keep)\w* .{0,40}constant"
    r"|pretend",
    re.IGNORECASE,
)
M_STEP = _words(r"M[- ]?step|maximi[sz]ation step|expected complete[- ]data|Q[- ]function")
E_STEP = _words(r"E[- ]?step|expectation step")
OBJECTIVE = _words(r"likelihood|objective|loss|cost|posterior|lagrangian|error function|ELBO|lower bound|energy|risk")
MULTIPLIER = _words(r"lagrang\w+|multipliers?|constrain\w+|subject to|KKT")
INDEPENDENCE = _words(r"independen\w+|i\.?i\.?d\.?|uncorrelated|markov|factori[sz]\w+|mean[- ]field|naive|graphical")
EXPLAINS = re.compile(
    r"[\s,.(]*(?:and )?(?:[wW]here|[hH]ere|with|in which|for|provided|whenever|using|given|if|when)\b"
)
ANNOUNCES = re.compile(r"(?:where|with|and|defin\w+|given by|is|are|as|set|introduced|here)\W*$", re.IGNORECASE)
PROBLEM_TITLE = re.compile(r"\W*(?:problem|exercise|question|task|aufgabe|ex\.?|q|p)\s*\d", re.IGNORECASE)
NEW_MEANING = _words(r"instead|this time|alternatively|a different|another|replac\w+|switch\w*|chang\w+ (?:the|to)")
PRESENTS = re.compile(r"\W*(?:The|Its|Our) [\w -]{0,40}(?:loss|likelihood|objective|cost|error|Lagrangian) is\W*$")
OPENS_CASE = re.compile(r"(?i)\b(?:for|if|when|case|on)\b(?: \w+){0,2}\W*$")
OTHER_CASE = _words(
    r"(?:other|opposite|remaining|second|left|right) (?:side of|case|branch|half|sign|region)s?|otherwise|elsewhere"
    r"|(?<!non-)(?:for|when|if)(?: \S+ is)? negative(?! log)"
)
NAMES_SOMETHING = re.compile(
    r"(?i)\b(?:call|denot|name|abbreviat|writ)\w*\b[^⟦]{0,20}?"
    r"\b(?:this|these|it|that|former|latter|first|second|last|bracket\w*|terms?|sum|integral|above)\b[^⟦,]{0,30}⟦(\d+)⟧"
    r"|⟦(\d+)⟧ (?:for|be|is|denotes?) (?:this|that|the (?:former|latter|above|bracket\w*|expression|term|quantity))\b"
)
STRUCTURE = _words(
    r"eigen\w*|ortho\w+|SVD|singular (?:value|vector)s?|spectral|QR|diagonal\w*|whiten\w*|basis"
    r"|project(?:ion|or)s?"
)
NAMES_LAW = _words(
    r"bernoulli|poisson|exponential(?! family)|geometric|uniform\w*|gamma|binomial|laplace|multinomial|categorical"
    r"|dirichlet|gaussian|normal(?! equation)|with probability"
)
RESTRICTS = _words(r"(?<!only )if(?! and only)|when|assum\w+|suppos\w+|cent(?:er|r)ed|special|case|limit|large|small")
STATES_PROPERTY = _words(r"(?:is|are) (?:called|said|termed)|(?:is|are) (?:\w+ ){1,2}if|if and only if|iff|means that")
AT_SOLUTION = _words(
    r"at (?:the |an? |this |that )?(?:MLE|MAP|estimate|mode|optimum|maximum|minimum|convergence|equilibrium"
    r"|fixed point)"
)
CASE_IN_WORDS = re.compile(
    r"\W*(?:(?P<sure>If|When|Whenever|Provided|As long as)|For|Where|On|Inside|Outside|In) (?!we|you|one)[^⟦,]{9,}"
)
FIXES_ANOTHER = re.compile(r"\b(?:for|at|of) (?:an?|any|some|each|every) fixed\b")
NAMES_INDEX = re.compile(r"\b(?:class|label|index|component|cluster|category|state)(?: is| be)? ⟦(\d+)⟧")
CENTRES = _words(
    r"(?:subtract|remov)\w* (?:off |out )?(?:the|its|their) (?:\w+ )?means?|de-?mean\w*"
    r"|cent(?:er|r)(?:e|ed|ing)"
)
EQUAL_CLASSES = _words(r"equally (?:likely|probable)|equiprobable|equal (?:class )?priors?|priors are equal|balanced")
EVEN_PRIOR = re.compile(r"(?i)\b(uniform|flat|symmetric) prior|prior is (?:\w+ )?(uniform|flat|symmetric)")
OTHER_MEMBERS = _words(
    r"for (?:the|all|any|every|each)(?: the)? (?:other|remaining|off-diagonal) "
    r"(?:class(?:es)?|labels?|entr(?:y|ies)|elements?|ind(?:ex|ices)|logits?)"
)
PREMISE_IN_WORDS = re.compile(
    r"\W*(?:Since |Because |As )?((?:[Tt]he|[Bb]oth|[Aa]ll|[Oo]ur) [\w -]{1,30} (?:is|are|has|have|share)\b[\w -]{0,12}"
    r"\b(?:fair|same|equal|identical|shared|orthonormal|orthogonal|whitened|isotropic|spherical)\b[\w -]{0,20}),"
)
