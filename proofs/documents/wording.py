"""The English that is understood. Only the adjectives and nouns that state a property are in `context/properties`.

A sentence's formula n stands in its words as ⟦n⟧.
"""

import re
from collections.abc import Collection

F = r"⟦(\d+)⟧"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z])(?:{pattern})(?![A-Za-z])", re.IGNORECASE)


# The part that a formula plays in the argument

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
    r"|want|conditions?|given that|obey\w*|restrict\w+|normali[sz]ed so|(?<=[\w⟧] )so that|boundary"
    r"|(?<!previous )(?<!last )(?<!above )(?<!this )equation(?! \(?\w*[\d:]| above)"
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
ARGUES_FROM = re.compile(
    r"\W*(?:(?:Since|Because) (?P<first>[^⟦,]+),|(?P<last>[^⟦]+), (?:so|hence|thus)(?: that)?\W*$)"
)
FIXES_ANOTHER = re.compile(r"\b(?:for|at|of) (?:an?|any|some|each|every) fixed\b")
NAMES_INDEX = re.compile(r"\b(?:class|label|index|component|cluster|category|state)(?: is| be)? ⟦(\d+)⟧")
CENTRES = _words(
    r"(?:subtract|remov)\w* (?:off |out )?(?:the|its|their) (?:\w+ )?means?|de-?mean\w*"
    r"|cent(?:er|r)(?:e|ed|ing)"
)
EQUAL_CLASSES = _words(
    r"(?:classes are )?equally (?:likely|probable)|equiprobable|equal (?:class )?priors?|priors are equal|balanced"
)
EVEN_PRIOR = re.compile(r"(?i)\b(uniform|flat|symmetric) prior|prior is (?:\w+ )?(uniform|flat|symmetric)")
OTHER_MEMBERS = _words(
    r"for (?:the|all|any|every|each)(?: the)? (?:other|remaining|off-diagonal) "
    r"(?:class(?:es)?|labels?|entr(?:y|ies)|elements?|ind(?:ex|ices)|logits?)"
)
PREMISE_IN_WORDS = re.compile(
    r"\W*(?:Since |Because |As )?((?:[Tt]he|[Bb]oth|[Aa]ll|[Oo]ur) [\w -]{1,30} (?:is|are|has|have|share)\b[\w -]{0,12}"
    r"\b(?:fair|same|equal|identical|shared|orthonormal|orthogonal|whitened|isotropic|spherical)\b[\w -]{0,20}),"
)
LET = _words(r"let|suppose|assume|consider|take|now")
SUBSTITUTES = _words(r"substitut\w+|chang\w+ (?:of )?variables?")
IF = _words(r"if|when|whenever|unless|iff")
CONDITION_FOLLOWS = re.compile(r",? (?:if|when|otherwise)\b")
FACTORISES = re.compile(r"(?i)factori|decompos|cholesky|SVD|diagonali|spectral|square root")
POINTS_BACK = re.compile(
    r"(?:(?P<first>first|former)|(?P<last>last|latter)|this|it|that)(?: of these| one| matrix)?(?: by)? ⟦"
)
BRINGS_MORE = _words(
    r"us(?:e|ing)|sum\w*|substitut\w+|plug\w*|combin\w+|together|since|because|constraint|assum\w+|if|when"
    r"|limit|large|small"
)
WHERE_IT_VANISHES = re.compile(r"(?i)\(.*\)|(?:zero|vanish\w+|⟦0⟧) (?:exactly |only )?(?:when|if)")
"""An aside, or the "when" of "it is zero when": neither makes a special case."""
CITES_EQUATION = re.compile(r"(?i)\b(?:previous|above|last|assum\w+|condition|constraint|this|that)\b|\(\S{1,20}\)")
JOINT_MODEL = re.compile("(?i)posterior|joint")
SHARES = re.compile("responsibilit|posterior|weights")
COUNTS_FAILURES = re.compile(r"(?:number of|counts?|counting)(?: the)? (?:failures|tails|misses)")
SAYS_RATE = re.compile(r"(?i)(?<!learning )\brate\b")
SAYS_NATS = re.compile(r"(?i)\bnats\b|natural log")

# Words that suppose nothing. Any other word before a formula may restrict it to a case, in a way that is not read.

_FUNCTION_WORDS = """a an the this that these those it its their our my we i us me you is are was be been being has
    have had do does did can could may will would and or but so then thus hence therefore now next first second third
    last final finally also again too just simply of for with in on at to by from into over out up back down as since
    because which what where here there both each every any all two three twice once more other respect wrt eq eqs let
    altogether consequently similarly likewise moreover furthermore further indeed clearly directly exactly above
    below before previous same way after together about through follows following lhs rhs hand left right side sides
    answer result results well known useful handy"""
_TRADE_WORDS = r"""add\w* appl\w+ arriv\w+ becom\w+ calculat\w+ cancel\w* chain check\w* collect\w* combin\w+
    complet\w+ comput\w+ conclu\w+ definitions? deriv\w+ differentiat\w+ direct divid\w+ doing equals evaluat\w+
    expand\w* express\w+ facts? result\w* factor\w* finds? forms? formulas? gets? giv\w+ go\w* insert\w* integra\w+
    invert\w* know lemma leads? linearity multipl\w+ need not(?:e|ing|ice) observe obtain\w* parts? pieces? plug\w*
    products? proof put\w* quotient read\w* rearrang\w+ recall\w* rewrit\w+ rules? see shows? simplif\w+ solv\w+
    splits? squares? start\w* steps? substitut\w+ subtract\w* sum\w* tak\w+ terms? theorem us(?:e|es|ed|ing) values?
    want work\w* writ\w+ yield\w* problem exercise question equation bias bound covariance density densities
    determinant distribution divergence elbo entropy errors? estimat\w+ evidence expect\w+ fisher function gradients?
    hessian information inverse jacobian kl lagrangian likelihood log logs logarithms? loss lower map marginal\w*
    matrix maximum maximi[sz]\w+ means? mgf minimum minimi[sz]\w+ mle mode moments? mse negative norm
    normali[sz](?:er|ing) objective partial posterior precision predictive priors? probability risk score solution
    squared total trace update vector variance weights? parameters? joint law conditioning difference prediction
    residuals? noise numerator denominator impl(?:y|ies) equivalently average needs sigmoid latent"""
_PROPERTY_WORDS = r"""positive negative non definite semi symmetric invertible real scalars? numbers? constants? fixed
    integers? one hot labels? class(?:es)? true binary independent iid gaussian normal standard unit ortho\w+ columns
    rows entries rate shape scale drawn random variables? noise data points? inputs? outputs? targets? suppose assume
    consider denotes? define\w* call"""
"""These suppose something of a name, and are read, where their clause has a formula."""
_PROPERTY_WORD = re.compile("|".join(_PROPERTY_WORDS.split()), re.IGNORECASE)
_ROLE_WORDS = r"""design features? gain coefficients? arbitrary general observations? measurements? loadings? kernel
    gram matrices vectors dimension\w* length size full rank column row th layers? hidden latent basis responses?
    known unknown old new current given training test samples? examples? components? clusters? model emission dynamics
    rectangular"""
"""These say what a name is for, and restrict it in no way."""
_ROLE_WORD = re.compile("|".join(_ROLE_WORDS.split()), re.IGNORECASE)
_PLAIN_WORD = re.compile("|".join(f"{_FUNCTION_WORDS} {_TRADE_WORDS}".split()), re.IGNORECASE)
_CITES_RESULT = re.compile(
    r"\b(?:[Bb]y|[Uu]sing|[Ff]rom) (?:the )?(?:[A-Z][\w'’–-]+ ?)+(?:identity|inequality)?|\(\S{1,20}\)"
)
RESTRICTS_AFTERWARDS = re.compile(
    r"[\s,(]*(?:for|when|whenever|if|provided|in|under|as long as|assuming|at|on|because|since|given)\b"
)


def unfamiliar_word(words: str, relations: Collection[str] = ()) -> str:
    """The first that is neither read nor usual in a derivation. A clause with one of `relations` is said by that."""
    for understood in (_CITES_RESULT, SETS_TO_ZERO, DROPS_CONSTANTS, EVEN_PRIOR, EQUAL_CLASSES):
        words = understood.sub(" ", words)
    for clause in re.split(r"[,;:]|\. ", words):
        if not any(mark in clause for mark in relations):
            known = (_PLAIN_WORD, _PROPERTY_WORD) if "⟦" in clause else (_PLAIN_WORD,)
            if word := _first_besides(known, clause):
                return word
    return ""


def unfamiliar_description(phrase: str) -> str:
    """The first word that may say more of a name than was read."""
    return _first_besides((_PLAIN_WORD, _PROPERTY_WORD, _ROLE_WORD), phrase)


def _first_besides(known: Collection[re.Pattern[str]], words: str) -> str:
    found = re.findall(r"[^\W\d_]{2,}", words)
    return next((word for word in found if not any(each.fullmatch(word) for each in known)), "")


# Words inside a display, and after it

CONNECTS = re.compile(
    r"(?i)\W*(?:and|where|with|for|if|when|since|because|as|so|thus|hence|then|or|i\.?e|s\.?t|by|gives|which|using)\b"
)
SIDE_CONDITION = re.compile(r"(?i)\W*(?:where|with|for|if|when|since|because|as|s\.?t|using)\b")
EXPLAINS_MORE = re.compile(r"\W*(?:and\W*$|where|and ⟦)")

# The grammar of a sentence about names

MODIFIES = re.compile(r"-|th\b| by | matri")
SINGULAR_VERB = re.compile(r" (?:is|has|denotes|represents)\b")
GOVERNS = re.compile(r"\b(?:of|mean|with|on|to)\b ?$")
TAKES_OBJECT = re.compile(r"\b(?:of|(?<!here )(?<!now )on|to|from|between|by)(?: the)? $")
IN_AFTERTHOUGHT = re.compile(r"(?i)^(?!(?:if|when)\b).*\b(?:if|when|whether)\b[^,]*$")
EXPLAINS_NAME = _words("let|where|here|now|denote")
FIXES_NEXT = re.compile(r"(?i)\b(?:fix|freez|hold)\w* (?:the \w* ?)?$")
HEDGES = _words("if|when|whether|unless|first|last|two|some")
BELONGS_TO = re.compile(r"\b(?:its|their)\b|\bof (?:the [a-z ]{0,20})?⟦")
SAID_FIRST = [
    (re.compile(r"\b(row|column) (?:⟦\d+⟧ )?of ⟦(?P<name>\d+)⟧ (?:is|equals) (⟦\d+⟧)"), r" has \1s \3"),
    (re.compile(r"(?P<law>⟦\d+⟧) (?:prior|distribution) (?:on|for|over) (?:the \w+ )?⟦(?P<name>\d+)⟧"), r" is \g<law>"),
    (re.compile(r"(?:prior|distribution) (?:on|for|over|of) (?:the \w+ )?⟦(?P<name>\d+)⟧( is .{0,120})"), r"\2"),
    (
        re.compile(r"(⟦\d+⟧) (?:as|are|in|into|form|be) (?:the )?(row|column)s of [a-z ]{0,25}⟦(?P<name>\d+)⟧"),
        r" has \2s \1",
    ),
]
"""Where the name comes after what is said of it; and the same, said with the name as the subject."""
THE_NOISE = re.compile(r"\b(?:noise|errors?|disturbances?)(?: terms?| vector)?((?: is| are| has| have| with| of) .*)")
COPULA = re.compile(
    r"(?:'s)?,? ?(?:\((?:which |that )?)?(?:(?:which|that|are all|is also|to|will|must|can) )?"
    r"(?:is|are|be|being|denotes?|represents?|stands? for|equals?|gives?|counts|has|have|takes?|sums?|adds?|follows?"
    r"|contains?|satisf\w+)\b"
    r"| between\b| of (?:mean|zero mean|unit|variance)\b|,? (?:all |both )?in ⟦"
    r"|,? (?:the|an?|its|their|equal to|i\.i\.d|iid|drawn|sampled|independent|with (?:rows|columns|eigenvalues"
    r"|orthonormal|mean|rate|parameters?"
    r"|zero|unit|entries))\b"
    r"| (?:positive|non-?negative|symmetric|lower|upper|diagonal|orthogonal|orthonormal|invertible|binary|Gaussian"
    r"|standard)\b"
)
VERB_FOLLOWS = re.compile(
    r"(?: (?!and|so|then|is|are)[\w-]+){1,7}?(?= (?:is|are|follows|has) (?:an? |then |independent )?(?:[Gg]aussian"
    r"|[Nn]ormal|Poisson|[Bb]inomial|Bernoulli|[Gg]eometric|[Ee]xponential|[Uu]niform))"
    r"| (?:of|from|in)(?: (?!and|so|then|is|are|that|which)[\w-]+){1,5}(?= (?:is|are) )"
)
OWN_SUBJECT = re.compile(r", (?:the|an?) (?:(?!that|which|who)[\w-]+ ){1,4}(?:is|are|becomes?|has|have)\b")
NEXT_CLAUSE = re.compile(
    r"(?:[,;] ?|,? (?:and|while|but) )(?:and |the |each |an? |[a-z-]+ ){0,4}?⟦\d+⟧(?: and ⟦\d+⟧)? (?:is|are|be|the|an?"
    r"|denotes?|has|have)\b"
    r"|,? and (?:the|each|all) [a-z -]{1,30} (?:is|are|has|have)\b"
    r"|[;:]|,? (?:so|then|where|hence|thus|because|since|and let|and we|we)\b"
)
PREPOSITION = re.compile(r"\b(?:of|for|that|which|with|in|on|from|between|to|at|by|under|over|whose|if|when|as)\b")
PHRASE_START = re.compile(
    r".*(?:[,;:(]|\b(?:of|for|that|with|in|on|from|to|at|by|under|over|if|when|as|is|are|be|and|the|an?|any|let|where"
    r"|has|have|given)\b)",
    re.IGNORECASE,
)
DENIED = re.compile(
    r"\b(?:not|non-?(?=sym|diag|orth)|n't|no longer)(?: necessarily| assumed| to| be"
    r"| an?)* ?[\w-]+(?: (?:semi-?)?definite)?"
)
SPECIAL = re.compile(
    r"ortho|eigen|singular|normali[sz]ed|cent(?:er|r)ed|standardi[sz]ed|diagonal|triangular|projecti|convex|concave|"
    r"monoton|increasing|decreasing|\bunit[- ]\w|whiten|stochastic|permutation|rotation|square root|uncorrelated"
    r"|unbiased|"
    r"commut|perpendicular|parallel|zero[- ]mean|mean zero|minimi[sz]e[rs]|maximi[sz]e[rs]|optimal|solution|solves"
    r"|satisf\w+ \S|"
    r"\bones\b|identity|inverse|correlation|sorted|ordered|\beven\b|\bodd\b|integer",
    re.IGNORECASE,
)
"""Words that restrict a name. If no rule below takes them, a counterexample may be none."""
SUMS_TO_ONE = re.compile(
    r"(?:sums?|summing|adds?|adding)(?: up)? to (?:one|1|unity|⟦\d+⟧)|probability(?= vector| simplex)|one-hot|1-of-"
    r"|mix(?:ing|ture) (?:weight|proportion|coefficient|probabilit)|class (?:priors?|probabilities|proportions"
    r"|frequencies)|responsibilit"
)
CENTRED = re.compile(r"\bcent(?:er|r)ed\b(?! (?:at|on|around))|(?:zero|⟦0⟧) (?:sample |empirical )?mean|mean zero")
NORMAL_FUNCTION = re.compile(
    r"standard (?:normal|gaussian)(?:'s)? (?:pdf|cdf|density|cumulative|distribution function)", re.IGNORECASE
)
MEAN = re.compile(r"mean|average")
IS_RANDOM = re.compile("(?i)gauss|normal|varian|random|noise")
ANY_MATRIX = re.compile(
    r"(?i)(?:[\W\d]|(?:is|are|be|an?|any|the|arbitrary|general|square|real|invertible|fixed|by)\b)*matri\w+\W*"
)

# Matrices

IS_DIAGONAL = re.compile(
    r"(?<!block-)(?<!block )(?:(?<!the )\bdiagonal(?: \w*)?|diagonal matrix)(?: matrix)?(?:\W*$| of | with | and "
    r"| whose )"
)
WITH_ENTRIES = re.compile(rf"diagonal[^⟦]{{0,40}}(?:entries|elements|weights|values|with|of)(?: are)? {F}")
HAS_EIGENVALUES = re.compile(rf"(?:with|has) eigenvalues {F}")
EIGENVALUE_OF = re.compile(rf"eigenvalues? of (?:the \w+ )?{F}")
ALL_EIGENVECTORS = re.compile(r"its|all|the (?:\w+ )?eigenvectors of")
EIGENVECTOR_OF = re.compile(rf"eigenvectors?(?: of (?:the \w+ )?{F})?[^⟦]{{0,30}}eigenvalue {F}")
HAS_ROWS = re.compile(rf"\b(row|column)s?(?: is| are| equal to| given by)?(?: the \w+)? {F}")
ROW_OF = re.compile(rf"\b(row|column)s? of (?:the [a-z ]{{0,20}})?{F}")
DECOMPOSES = re.compile(r"(?i)SVD|singular value|eigen-? ?decomp|spectral|diagonali[sz]")
THIN = re.compile(r"(?i)thin|reduced|economy|(?P<both>compact|truncated)")
PARTS_OF = re.compile(
    rf"\b(?P<part>row|column|entr|element|diagonal)(?:s|y|ies)? (?:vectors )?of (?:the [a-z ]{{0,20}})?{F}"
    r"(?P<said> (?:(?! and | so | then )[^,.;:⟦]){1,60})"
)
ARE_ORTHONORMAL = re.compile(r" (?:are|be|form|being)(?: an| all| mutually)? orthonormal\b")
VANISH_OR_AGREE = re.compile(r"\b(?:vanish\w*|(?:are|is) (?:all )?(?:zero|equal(?! to)|identical|the same))\b")
RESTRICTED = re.compile(r"\b(?:ortho\w+|unit|normali[sz]ed|cent(?:er|r)ed|standardi[sz]ed|(?:sum|add)s?(?: up)? to)\b")

# Distributions

_VALUE = rf"(?:{F}|zero|\d+)"
NORMAL = re.compile(r"\b(?:gaussian|normal(?:ly)?)\b", re.IGNORECASE)
WITH_MEAN = re.compile(
    rf"\b(?:mean|expectation|expected value)(?: vector)? (?P<value>{_VALUE})|(?P<zero>zero[- ]mean|cent(?:er|r)ed)"
)
WITH_SPREAD = re.compile(
    rf"\b(?P<kind>variance|covariance|precision|standard deviation)(?: matrix)? (?P<value>{_VALUE})"
    rf"|(?P<unit>unit variance)"
)
NAMED_LAW = re.compile(
    r"\b(?P<family>bernoulli|poisson|exponential|geometric|categorical|gamma|beta|binomial|dirichlet|laplace)\w*\b"
    rf"[^⟦]{{0,50}}?(?P<first>parameters?|rate|mean|probability|probabilities|shape|location) (?P<one>{_VALUE})"
    rf"(?:,? and (?P<second>rate|scale|(?:success )?probability)? ?(?P<two>{_VALUE}))?",
    re.IGNORECASE,
)
ONE_DRAW = re.compile(
    r"\b(?:one|a|a single|a new|a fresh|a random) (?:draw|sample|point|observation) (?:drawn )?from\b"
)
NO_VARIANCE = re.compile(r"(?:(?:Here|is|the|a|its|known|noise|prior) +)*(precision|standard deviation)(?: matrix)?\W*")
GIVEN_ITS_LABEL = re.compile(r"\b(?:given|conditional on|conditioned on|within)\b[^⟦]{0,30}⟦\d+⟧.*")
CALLED_LAW = re.compile(rf"\b(?P<family>[A-Z][a-z]+) ?\((?P<parameters>{_VALUE}(?:, ?{_VALUE})?)\)")
RANDOM_NOUN = re.compile(r"standard (?:normal|[Gg]aussian)|variables?|noise|errors?|samples?|draws?")
HAS_MOMENTS = re.compile(r"random|has|have|with|i\.?i\.?d")
WITH_PROBABILITY = re.compile(rf"(?:equals?|is|to) (⟦\d+⟧|1) with probability {F}")
STANDARD_NORMAL = re.compile(r"(?i)standard (?:normal|gaussian)s?\b(?! (?:pdf|cdf|density|cumul|distribution f))")
UNIFORM_ON = re.compile(rf"uniform\w*[^⟦]{{0,30}}\b(?:on|over|in) (?:the interval )?{F}")
THE_PRIOR = re.compile(r"(?:[Tt]he prior is|\b(?:has|put|place|take|use|with) an? (?=\S+ prior))(.*)")
PRIOR_ON = re.compile(r"prior (?:on|for|over)")
