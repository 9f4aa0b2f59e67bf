"""What the spelling of a name suggests, by the habits of books on machine learning.

A convention never overrides what a formula or its assumptions show. Where conventions differ, the reader refuses.
"""

from derive.core.tree import Name, Node, is_symbol, name_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Before a bracket
FUNCTIONS = _words("f g")  # always applied: f(x + 1)
LIKELY_FUNCTIONS = FUNCTIONS | _words(
    "h phi varphi psi Gamma Phi Psi zeta ell D F G H J L"
)  # h(2x), but h(x + 1) is unclear
BASIS_FUNCTIONS = _words("f phi varphi psi")  # also with an index
COEFFICIENTS = _words("a b c d k m n t w x y z M N pi") | _words(
    "alpha beta gamma epsilon eta theta kappa lambda mu nu xi tau omega"
)  # α(x + 1) is a product
ACTIVATIONS = _words("a f g h phi varphi psi rho sigma")  # f(Wx + b) acts on each entry
SCALES = _words("t y C alpha beta gamma lambda")  # of an inner product or a norm
RATES = _words("k m n omega")  # sin ω(t - τ) is the sine of a product
INDICATORS = _words("I chi delta")  # I(x > 0)
SPECIAL = {"Gamma": "gamma", "B": "beta", "psi": "digamma", "Phi": "normcdf", "phi": "normpdf", "varphi": "normpdf"}
PROBABILITIES = _words("p q P Q pi")  # p(x), where the source speaks of chance
LIKELIHOODS = PROBABILITIES | _words("L f")  # log p(x) = ... is a name

# Scripts
COUNTERS = _words("i j k l n t")
SAMPLES = _words("i j n")  # raised, as in x^{(i)}
STEPS = _words("i j k l t L ell")  # x^{(t-1)} is a name
POSITIONS = COUNTERS | _words("m")  # x[m + 1] is an entry
ROWS = _words("i j k l n")  # of a batch, as in (W x_n)_j
CLASSES = _words("y c")  # softmax(z)_y is an entry
NEVER_POWERS = _words("i j")  # unless they are numbers elsewhere
SUBSCRIPTS = _words("i j k l m n p q s t")  # w_{ij} has two
SHORT_LABELS = _words("in min lin nll")  # but w_{in} has one
LAYERS = _words("l L ell")
ROLES = _words("Q K V O")  # of the weights of attention
RAISED_LABELS = STEPS | ROLES | _words("m n N")  # in brackets, even to a reading that is not strict
PARAMETERS = _words("theta phi varphi psi omega Theta")  # what the subscript of μ_θ says that μ depends on
LABELS = _words(
    "old new ref true pred target best opt init prev next in out train test val enc dec adv aux reg pos neg"
)  # x^{old} is no power
ARGUMENTS = _words("t u x y z")  # x_+ is a positive part, and k_+ is a name
DEVIATIONS = _words("sigma s tau")  # σ² may be a variable of its own
DECAYS = _words("alpha beta gamma lambda rho")  # γ^T is a power

# Shapes
BOLD = _words("mathbf boldsymbol")
MATRICES = _words("W X Sigma Lambda Theta")  # W x is not read as a product of numbers
LIKELY_MATRICES = MATRICES | _words("A U V Phi")  # before a vector
ADDED_MATRICES = LIKELY_MATRICES | _words("E G H K P Q R S Y Psi Omega")  # added to a matrix
VECTORS = _words("a h p q u v w x y z beta theta")  # after a matrix, or added to a vector
DIRECTIONS = _words("u v")  # scaled, and added to a vector
INPUTS = _words("x h")  # A x is not read as a product of numbers
BATCHES = _words("X H")  # nor is X W
DESIGNS = _words("X Phi")  # the b of X w + b is one number
COVARIANCES = _words("Sigma Lambda")  # |Σ| is a determinant, and Σ_k is a matrix
BIASES = _words("b c beta")
COUNTS = _words("B C D L M N T Z")  # capitals that may well scale a vector
WEIGHTS = _words("w theta beta")  # w · x_i is an inner product
COEFFICIENT_VECTORS = _words("beta theta")  # x'β is an inner product

# Values, where code is compared with a formula
HYPERPARAMETERS = {  # each with a usual value
    **dict.fromkeys(_words("beta delta kappa lambda nu margin T temperature temp"), 1.0),
    **dict.fromkeys(_words("alpha eta rho lr"), 0.25),
    **{"epsilon": 1e-5, "gamma": 2.0, "tau": 0.1},
}
FRACTIONS = _words("alpha epsilon eps rho")  # hyperparameters below 1
POSITIVES = _words("sigma var variance std scale")

# Letters in text
VARIABLES = _words("x y z X W")  # a short word with one of them may be a product
IMAGINARY = _words("i j")
DENOMINATORS = _words("sigma pi m n N")  # 1/2σ² is printed for 1/(2σ²)

# Names although their letters could be a product, or hold a function's name
ABBREVIATIONS = _words("lr wd dt bs lo hi std tmp cst cnt fps snr rms nll cost logs sine sink")
ACRONYMS = _words("MSE MAE RMSE SSE BCE ELBO AIC BIC REG LOSS COST")
PROSE = frozenset(["s.t.", "subject to", "such that", "w.r.t.", "i.e.", "so", "then", "is", "as", "given"])


def is_bold(name: Name | Node) -> bool:
    """A node is so only if it is a name or an entry. The same goes for `is_capital`."""
    if isinstance(name, Node):
        return is_symbol(name) and is_bold(name_of(name))
    return name.font in BOLD or name.accent == "vec"


def is_capital(name: Name | Node) -> bool:
    if isinstance(name, Node):
        return is_symbol(name) and is_capital(name_of(name))
    return name.stem[0].isupper()
