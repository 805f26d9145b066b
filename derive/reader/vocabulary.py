"""The spellings that the tokeniser knows, and the one spelling that each becomes."""

import unicodedata
from itertools import takewhile


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {spelling: meaning for meaning, listed in spellings.items() for spelling in listed.split()}


GREEK = frozenset(
    "\\" + name
    for name in """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi
    pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon
    Phi Psi Omega ell hbar uppi""".split()
)

SIGNS = _table(
    {
        "<=": r"\le \leq \leqslant \leqq <= ≤",
        ">=": r"\ge \geq \geqslant \geqq >= ≥",
        "<": r"< \lt",
        ">": r"> \gt",
        "!=": r"\ne \neq \not= ≠",
        "=": r"= == \equiv ≡",
        ":=": r":= \coloneqq \triangleq \defeq \coloneq \doteq ≔ ≜",
        "succ": r"\succ ≻",
        "succeq": r"\succeq \succcurlyeq ⪰",
        "prec": r"\prec ≺",
        "preceq": r"\preceq \preccurlyeq ⪯",
        "approx": r"\approx \simeq ≈",
        "propto": r"\propto \varpropto ∝",
        "~": r"\sim ∼",
        "in": r"\in ∈",
        "notin": r"\notin ∉",
        "to": r"\to \rightarrow \longrightarrow \mapsto -> →",
        "from above": r"\downarrow \searrow",
        "from below": r"\uparrow \nearrow",
        "implies": r"\implies \Rightarrow \Longrightarrow ⇒ ⟹",
        "perp": r"\perp \indep ⊥ ⫫",
        "=:": r"=: \eqqcolon ≕",
        "pm": r"\pm ±",
        "mod": r"\bmod \mod",
        "#": r"\#",
        "+": "+",
        "-": "- − –",
        "*": r"* \ast ∗",
        "star": r"\star",
        "cdot": r"\cdot \cdotp · ⋅",
        "times": r"\times ×",
        "/": r"/ \div \slash ÷",
        "odot": r"\odot \circ ⊙ ∘",
        "oslash": r"\oslash",
        "otimes": r"\otimes ⊗",
        "...": r"... .. \dots \ldots \cdots \dotsc \dotsb \dotsm … ⋯",
        ":": r": \colon",
        "'": "' ′ ’",
        "prime": r"\prime",
        "top": r"\top \intercal ⊤",
        "dagger": r"\dagger",
        "|": r"| \vert",
        "mid": r"\mid ∣",
        "‖": r"\| \Vert \parallel ‖",
        "infty": r"\infty ∞",
        "partial": r"\partial ∂",
        "nabla": r"\nabla ∇",
        "sum": r"\sum ∑",
        "prod": r"\prod ∏",
        "int": r"\int ∫",
        "frac": r"\frac \dfrac \tfrac \cfrac \nicefrac \sfrac",
        "binom": r"\binom \dbinom \tbinom",
        "sqrt": r"\sqrt √",
        "over": r"\over",
        "choose": r"\choose",
        "forall": r"\forall ∀",
        "and": r"\land \cap",
        "wedge": r"\wedge ∧",
        "vee": r"\vee ∨",
        "or": r"\lor \cup",
        "not": r"\neg \lnot ¬",
        "setminus": r"\setminus \backslash",
        "%": r"\%",
        "row": r"\\ \newline \cr",
        "^": "^ **",
        **{sign: sign for sign in "_,;!?&."},
    }
)

OPENERS = _table(
    {
        "(": r"( \lparen",
        "[": r"[ \lbrack \llbracket ⟦",
        "{": "{",
        r"\{": r"\{ \lbrace",
        "⟨": r"\langle ⟨",
        "⌊": r"\lfloor ⌊",
        "⌈": r"\lceil ⌈",
        "|": r"\lvert",
        "‖": r"\lVert",
    }
)
CLOSERS = _table(
    {
        ")": r") \rparen",
        "]": r"] \rbrack \rrbracket ⟧",
        "}": "}",
        r"\}": r"\} \rbrace",
        "⟩": r"\rangle ⟩",
        "⌋": r"\rfloor ⌋",
        "⌉": r"\rceil ⌉",
        "|": r"\rvert",
        "‖": r"\rVert",
    }
)
PAIRS = frozenset(["()", "[]", "(]", "[)", "{}", r"\{\}", "⟨⟩", "⌊⌋", "⌈⌉", "||", "‖‖", ".|", r"\{."])

LAYOUT = frozenset(
    r"""\, \; \: \! \> ~ $ \( \) \[ \] \quad \qquad \enspace \thinspace \space \displaystyle \textstyle \scriptstyle
    \limits \nolimits \nonumber \notag \middle \big \Big \bigg \Bigg \bigl \Bigl \biggl \Biggl \bigr \Bigr \biggr \Biggr
    \bigm \Bigm \biggm \Biggm \strut \mathstrut \allowbreak \hline \qedhere
    \qed \square \blacksquare \checkmark""".split()
) | {"\\ ", "\\\n"}
"""Spacing and sizing, which mean nothing."""
LAYOUT_WITH_ARGUMENT = frozenset(r"\label \tag \hspace \vspace \phantom \vphantom \hphantom \color".split())
TRANSPARENT = frozenset(
    r"\mathop \mathrel \mathbin \mathord \mathnormal \mathclap \smash \substack \ensuremath".split()
)
FRAMES = frozenset([r"\boxed", r"\underbrace", r"\overbrace", r"\cancel"])
TEXT_FONTS = frozenset(
    r"""\text \textrm \textit \textsf \texttt \textnormal \textup \mbox \mathrm \mathsf \mathtt \mathit
    \operatorname""".split()
)
BOLD_FONTS = frozenset([r"\mathbf", r"\boldsymbol", r"\bm", r"\pmb", r"\vec", r"\textbf", r"\mathbfit"])
LETTER_FONTS = _table({r"\mathbb": r"\mathbb \mathds \mathbbm \Bbb", r"\mathcal": r"\mathcal \mathscr \mathfrak"})
ACCENTS = _table(
    {
        r"\bar": r"\bar \overline",
        r"\hat": r"\hat \widehat",
        r"\tilde": r"\tilde \widetilde",
        r"\check": r"\check",
        r"\dot": r"\dot",
        r"\underline": r"\underline",
    }
)

OPERATOR_COMMANDS = frozenset(
    """log ln lg exp sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan det max min sup inf lim arg Pr
    argmax argmin tr Tr trace diag Var var Cov cov KL erf erfc sign sgn softmax sigmoid logit""".split()
)
"""Words that may be written as commands, and without the backslash too if an argument follows."""
BARE_WORDS = (OPERATOR_COMMANDS - {"lg", "arg", "inf"}) | frozenset(
    """sqrt abs vec Normal Bernoulli Bern Binomial Bin Categorical Cat Multinomial Mult Poisson Pois Geometric Geom
    Uniform Unif Exponential Exp Gamma InvGamma Beta Dirichlet Dir Laplace LogNormal Weibull Wishart ReLU""".split()
)
ALWAYS_WORDS = frozenset("log exp sin cos det ln const RSS SSE SSR SST TSS ESS MSE RMSE MAE ELBO NLL AIC BIC".split())
LABELS = frozenset("new old opt true train test prior post ridge lasso OLS GLS WLS MLE MAP".split())
"""Words that are names when they are a whole subscript or superscript, with or without `\\text`."""
CONNECTIVES = {
    "and": "and", "or": "or", "if": "if", "when": "if", "for": "forall", "forall": "forall", "foreach": "forall",
    "forevery": "forall", "forany": "forall", "where": ",", "with": ",", "otherwise": "otherwise", "else": "otherwise",
    "forallreal": "forall", "foranyreal": "forall", "foreveryreal": "forall", "whenever": "if", "provided": "if",
    "ow": "otherwise", "st": ":", "suchthat": ":", "subjectto": ":",
}  # fmt: skip
VARIANTS = {r"\epsilon": r"\varepsilon", r"\phi": r"\varphi", r"\theta": r"\vartheta", r"\rho": r"\varrho"}
VARIANTS |= {variant: letter for letter, variant in VARIANTS.items()}


def _greek_command(character: str) -> str:
    """`\\sigma` for σ."""
    words = unicodedata.name(character, "?").replace("LAMDA", "LAMBDA").split()
    return "\\" + (words[-1].capitalize() if "CAPITAL" in words else words[-1].lower())


LETTERS = (
    {command: command for command in GREEK}
    | {each: command for each in map(chr, range(0x391, 0x3CA)) if (command := _greek_command(each)) in GREEK}
    | _table(
        {
            r"\mathbb{R}": r"\R \Re ℝ",
            r"\mathbb{E}": r"\E 𝔼",
            r"\mathbb{Z}": r"\Z ℤ",
            r"\mathbb{N}": "ℕ",
            "d": r"\dd",
            r"\ell": "ℓ",
            r"\phi": "ϕ",
            r"\epsilon": "ϵ",
            r"\mu": "µ",
        }
    )
)
"""The commands and characters that are one letter."""


def is_command(text: str) -> bool:
    """Whether the letters that `text` starts with are the name of a command."""
    name = "".join(takewhile(str.isalpha, text))
    tables = (GREEK, SIGNS, OPENERS, CLOSERS, TEXT_FONTS, BOLD_FONTS, ACCENTS, FRAMES, LAYOUT)
    return name in (*OPERATOR_COMMANDS, "right", "begin") or any("\\" + name in table for table in tables)
