"""The questions that the page offers. They are answered when it is built, so they show before the engine has loaded."""

import json

from derive.web.engine import call
from derive.web.view import Data

# Each group and each example has its title in English and in Korean.
GROUPS: dict[tuple[str, str], list[tuple[str, str, dict[str, str]]]] = {
    ("From logits to backpropagation", "로짓에서 역전파까지"): [
        ("The sigmoid's derivative", "시그모이드의 도함수", {"q": "y = 1/(1+e^-x)"}),
        ("Sigmoid cross entropy", "시그모이드 교차 엔트로피",
         {"q": "H = x - xz + log(1+e^-x)", "wrt": "x", "assume": "0 <= z <= 1"}),
        ("Softmax cross entropy", "소프트맥스 교차 엔트로피",
         {"q": r"y_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; L = -\sum_i t_i \log y_i", "wrt": "z",
          "assume": r"\sum_i t_i = 1"}),
        ("Swish, with a slider", "Swish와 슬라이더", {"q": r"y = x \sigma(\beta x)", "wrt": "x"}),
        ("tanh from the sigmoid", "시그모이드로 쓴 tanh", {"q": r"\tanh x = 2\sigma(2x) - 1"}),
        ("One layer's gradient", "한 층의 기울기",
         {"q": r"h = \sigma(Wx + b); L = \frac{1}{2}\|h - y\|^2", "wrt": "W"}),
        ("Two logits", "두 로짓", {"q": "two-logits"}),
        ("Entropy", "엔트로피", {"q": "1/2 1/4 1/8 1/8", "task": "entropy"}),
        ("A Huffman code", "허프먼 부호", {"q": "sun=0.5 cloud=0.3 rain=0.15 snow=0.05", "task": "huffman"}),
        ("Gibbs' inequality", "깁스 부등식", {"q": "gibbs"}),
        ("The forward pass", "순전파", {"q": "mlp"}),
        ("Backpropagation", "역전파", {"q": "backprop"}),
    ],
    ("From least squares to policy gradients", "최소제곱에서 정책 경사까지"): [
        ("Ridge regression", "릿지 회귀",
         {"q": r"\arg\min_w \|Xw - y\|^2 + \lambda \|w\|^2", "assume": r"\lambda > 0"}),
        ("Maximum likelihood", "최대 가능도",
         {"q": r"\arg\max_p k \log p + m \log(1 - p)", "assume": "k, m > 0"}),
        ("Maximum entropy", "최대 엔트로피",
         {"q": r"\arg\max_p -\sum_{i=1}^n p_i \log p_i \text{ s.t. } \sum_{i=1}^n p_i = 1"}),
        ("A log-determinant", "로그 행렬식", {"q": r"\nabla_W \log\det(W^T W)"}),
        ("Softplus near 0", "0 근처의 소프트플러스", {"q": "log(1 + e^x)", "task": "taylor"}),
        ("He initialisation", "He 초기화",
         {"q": r"\mathbb{E}[\max(0, z)^2]", "assume": r"z \sim \mathcal{N}(0, v^2), v > 0"}),
        ("The KL term of a VAE", "VAE의 KL 항", {"q": r"D_{KL}(\mathcal{N}(\mu, \sigma^2) \| \mathcal{N}(0, 1))"}),
        ("The ELBO", "ELBO", {"q": r"\log p(x) \ge \mathbb{E}_{q(z)}[\log \frac{p(x, z)}{q(z)}]"}),
        ("The policy gradient", "정책 경사",
         {"q": r"\nabla_\theta \mathbb{E}_{x \sim p_\theta}[R(x)]"
               r" = \mathbb{E}_{x \sim p_\theta}[R(x) \nabla_\theta \log p_\theta(x)]"}),
    ],
}  # fmt: skip


def examples(lang: str) -> list[Data]:
    def example(english: str, korean: str, question: dict[str, str]) -> Data:
        reply = json.loads(call(json.dumps({"job": "answer", "lang": lang, "question": question})))
        return {"title": {"en": english, "ko": korean}[lang], "question": question, "answer": reply["value"]}

    return [
        {"title": {"en": english, "ko": korean}[lang], "examples": [example(*entry) for entry in entries]}
        for (english, korean), entries in GROUPS.items()
    ]
