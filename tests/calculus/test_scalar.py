import pytest
import sympy as sp
from oracles import agree, expression

import derive

# formula, variable, the last line as a textbook has it
TEXTBOOK = [
    ("1/(1+exp(-x))", "x", "σ(x)(1 − σ(x))"),
    ("exp(x)/(1+exp(x))", "x", "σ(x)(1 − σ(x))"),
    ("1/(1+exp(-w*x-b))", "w", "x·σ(w·x + b)(1 − σ(w·x + b))"),
    ("x-x*z+log(1+exp(-x))", "x", "σ(x) − z"),
    ("Max(x,0)-x*z+log(1+exp(-Abs(x)))", "x", "σ(x) − z"),
    ("-t*log(sigmoid(w*x+b))-(1-t)*log(1-sigmoid(w*x+b))", "w", "x(σ(w·x + b) − t)"),
    ("-z*log(p)-(1-z)*log(1-p)", "p", "(p − z)/(p(1 − p))"),
    ("-p*log(p)-(1-p)*log(1-p)", "p", "log((1 − p)/p)"),
    ("(exp(x)-exp(-x))/(exp(x)+exp(-x))", "x", "1 − tanh(x)²"),
    ("(exp(2*x)-1)/(exp(2*x)+1)", "x", "1 − tanh(x)²"),
    ("x/(1+exp(-x))", "x", "σ(x) + x·σ(x)(1 − σ(x))"),
    ("x*tanh(log(1+exp(x)))", "x", "tanh(softplus(x)) + x(1 − tanh(softplus(x))²)·σ(x)"),
    ("log(cosh(x))", "x", "tanh(x)"),
    ("x/(1+Abs(x))", "x", "1/(1 + |x|)²"),
    ("x/sqrt(1+x**2)", "x", "1/(1 + x²)^(3/2)"),
    ("log(x+sqrt(x**2+1))", "x", "1/√(x² + 1)"),
    ("(y-m)**2/(2*p**2)+log(p)", "m", "(m − y)/p²"),
    ("exp(-x*sqrt(a**2))", "x", "−√(a²)·e^(−x·√(a²))"),
    ("sqrt(Max(x,0))", "x", "1/(2·√(x)) if x > 0 else 0"),
    ("(2**x)**a", "x", "a·log(2)·(2^x)^a"),
    ("log(1+((x-z)/c)**2/2)", "x", "2(x − z)/((x − z)² + 2c²)"),
    ("(x**2+1)**(1/3)", "x", "2x/(3(x² + 1)^(2/3))"),
    ("p**p", "p", "p^p·(log(p) + 1)"),
    ("(p**k-1)/k", "p", "p^(k − 1)"),
    ("x**2*exp(-x)", "x", "x(2 − x)·e^(−x)"),
    ("Max(0,x)**2", "x", "2·max(0, x)"),
    ("Min(Max(x,0),6)", "x", "1 if 0 < x < 6 else 0"),
    ("Piecewise((x**2/2,Abs(x)<=1),(Abs(x)-1/2,True))", "x", "x if |x| ≤ 1 else sign(x)"),
]


def last_line(derivation):
    return derivation.data()["result"]["text"]


@pytest.mark.parametrize(("formula", "wrt", "textbook"), TEXTBOOK)
def test_every_line_is_true_and_proved_and_the_last_is_the_textbooks(formula, wrt, textbook):
    found, true = derive.diff(formula, wrt), expression(formula).doit().diff(expression(wrt))
    assert last_line(found) == textbook
    assert all(step.verdict == "proved" and agree(step.expr, true) for step in found.steps)


def test_the_sigmoid_goes_by_the_quotient_rule_and_ends_in_its_own_name():
    found = derive.diff("y = 1/(1+e^-x)")
    assert [step.rule for step in found.steps] == [
        "definition of y",
        "quotient rule, with a constant numerator",
        "derivative of exp and chain rule, inner function −x",
        "split the fraction",
        "definition of the sigmoid",
        "since y = σ(x)",
    ]
    assert last_line(found) == "y(1 − y)"
    assert found.result == expression("sigmoid(x)*(1 - sigmoid(x))")


def test_the_brief_level_is_shorter_and_names_the_rules_that_it_takes_in():
    full = derive.diff("y = 1/(1+e^-x)")
    assert len(full.brief().steps) < len(full.steps)
    assert full.brief().steps[1].rule == "quotient rule and chain rule"
    assert full.brief().result == full.result


def test_higher_and_mixed_derivatives():
    assert last_line(derive.diff("sigmoid(x)", order=2)) == "σ(x)(1 − σ(x))(1 − 2σ(x))"
    assert agree(derive.diff("sigmoid(x*y)", ["x", "y"]).result, expression("diff(sigmoid(x*y), x, y)"))


def test_definitions_give_the_chain_rule_with_a_lemma_for_each_link():
    found = derive.diff("z = wx + b; y = σ(z); L = -t log y - (1 - t) log(1 - y)", "w")
    assert [last_line(lemma) for lemma in found.lemmas] == ["(y − t)/(y(1 − y))", "y(1 − y)", "x"]
    assert (found.steps[0].rule, last_line(found)) == ("chain rule", "(y − t)·x")
    assert all(agree(step.expr, expression("(sigmoid(w*x + b) - t)*x")) for step in found.steps)


@pytest.mark.parametrize(("layer", "wrt"), [("h_{0} sigmoid(h_{0})", "h_0"), ("h_{0} + tanh(w h_{0})", "w")])
def test_the_output_grows_linearly_with_the_number_of_definitions(layer, wrt):
    def length(depth):
        return len(derive.diff("; ".join(f"h_{k + 1} = {layer.format(k)}" for k in range(depth)), wrt).latex())

    assert length(20) < 2.5 * length(10)


def test_a_result_that_cites_its_lemmas_is_still_whole():
    source = "; ".join(f"h_{k + 1} = h_{k} + tanh(w h_{k})" for k in range(5))
    assert agree(derive.diff(source, "w").result, derive.parse(source).expr.diff(expression("w")))


SLOPES = [
    ("relu(x)", 0, 0, "kink"),
    ("abs(x)", 0, 0, "kink"),
    ("x if x >= 0 else x/10", 0, "1/10", "kink"),
    ("abs(x) + 2x", 0, 1, "kink"),
    ("max(0, 1 - x)", 1, 0, "kink"),
    ("max(e^x, 2)", "log(2)", 0, "kink"),
    ("sqrt(x^2)", 0, 0, ""),
    ("a = relu(x); b = relu(-x); a - b", 0, 1, "agree"),
    ("max(x, 0) - x + log(1 + exp(-abs(x)))", 0, "-1/2", "agree"),
    ("1 if x == 0 else (e^x - 1)/x", 0, "1/2", "agree"),
]


@pytest.mark.parametrize(("formula", "at", "slope", "note"), SLOPES)
def test_the_slope_at_a_breakpoint(formula, at, slope, note):
    found = derive.diff(formula)
    assert found.result.subs(expression("x"), expression(str(at))).doit() == sp.Rational(slope)
    assert note in found.text()


@pytest.mark.parametrize(("alpha", "slope"), [(0.5, 0.5), (2, 1), (-1, 0)])
def test_a_slope_that_depends_on_a_parameter_is_the_least_for_each_value(alpha, slope):
    answer = derive.diff("x if x > 0 else a(e^x - 1)", "x").answer.expr
    assert float(answer.subs({expression("x"): 0, expression("a"): alpha})) == slope


def test_a_jump_is_said_to_have_no_derivative():
    assert "At x = 0 there is a jump" in derive.diff("1 if x > 0 else 0").text()


def test_worked_numbers():
    text = derive.diff("H = x - xz + log(1+e^-x)", "x", at="x=2, z=1").text()
    assert "≈ 0.1269" in text and "σ(2) − 1" in text and "≈ −0.1192" in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"source": "x y"}, "several variables"),
        ({"source": "alpha x", "wrt": "alpah"}, "did you mean alpha"),
        ({"source": "log(-1 - x^2)"}, "no real value"),
        ({"source": "x", "order": 0}, "whole number from 1"),
        ({"source": "x y", "wrt": "x", "at": "x=1"}, "need a value for y"),
        ({"source": "log(x)", "at": "x=-1"}, "has no value at"),
        ({"source": "x", "assume": "x > 0", "at": "x=-1"}, "outside the assumption"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(arguments, words):
    with pytest.raises(derive.DeriveError, match=words):
        derive.diff(**arguments)


def test_an_infinite_slope_is_claimed_only_where_no_parameter_could_prevent_it():
    assert "the slope is infinite" in derive.diff("sqrt(|x|)").text()
    assert "the slope can be infinite" in derive.diff("|x|^p", "x").text()


def test_a_step_holds_the_rules_that_it_uses():
    found = derive.diff("x (1 + x^2)^3")
    used = [[rule.name for rule in step.rules] for step in found.steps]
    assert used[1:3] == [["product rule"], ["power rule", "chain rule"]]
    assert {rule for step in found.brief().steps for rule in step.rules} == {
        rule for step in found.steps for rule in step.rules
    }


def test_a_logarithm_is_split_in_one_line_that_states_its_condition():
    found = derive.diff("log(p^a (1 - p)^b p^c)", "p")
    assert found.steps[1].rule == "log of a product and log of a power, for 0 < p < 1"
    assert (len(found.steps), last_line(found)) == (3, "(a + c)/p − b/(1 − p)")


@pytest.mark.parametrize(
    "formula",
    ["log(x*(x - 1))", "log((x - 2)*(1 - x))", "log(x**2*Abs(x - 3))", "log((x*y)**x)", "log(x*y) + log(x*y)**2"],
)
def test_the_slope_of_a_split_logarithm_holds_for_either_sign_of_its_factors(formula):
    found, true = derive.diff(formula, "x").answer.expr, expression(formula).diff(expression("x"))
    for x in -1.5, 1.5:
        point = {expression("x"): x, expression("y"): x}
        assert complex(found.subs(point)) == pytest.approx(complex(true.subs(point)))
