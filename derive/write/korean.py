"""Every phrase in Korean, by its English. A test keeps the table complete."""

KOREAN = {
    # Frames
    "{} and {}": "{} 및 {}",
    "proved": "증명됨",
    "sampled": "표본 검사",
    "{} (sampled)": "{} (표본 검사)",
    "Every line is proved.": "모든 줄이 증명되었다.",
    "Every line is checked at sample points, which is not a proof.": "모든 줄을 표본 점에서 검사했다. 증명은 아니다.",
    "Some lines are proved, and the others are checked at sample points.": (
        "일부 줄은 증명했고, 나머지는 표본 점에서 검사했다."
    ),
    "Taking {}.": "읽은 방식: {}.",
    "{} as a function": "함수 {}",
    "{} as functions": "함수 {}",
    "{} as a scalar": "스칼라 {}",
    "{} as scalars": "스칼라 {}",
    "{} as a vector": "벡터 {}",
    "{} as vectors": "벡터 {}",
    "{} as a matrix": "행렬 {}",
    "{} as matrices": "행렬 {}",
    "Here {}.": "여기서 {}.",
    "Assuming {}.": "가정: {}.",
    "{} is {}": "{}: {}",
    "{} as {}": "{}: {}",
    "the standard normal distribution function": "표준 정규 분포의 누적 분포 함수",
    "the standard normal density": "표준 정규 분포의 밀도",
    "the beta function": "베타 함수",
    "the digamma function": "디감마 함수",
    "{} to have {}": "{}의 모수: {}",
    "probabilities {}, of outcomes that count from 1": "확률 {}, 결과는 1부터 센다",
    "probabilities {}, of one-hot outcomes": "확률 {}, 결과는 원-핫 벡터",
    "probability {}, counting the trials from 1": "확률 {}, 시행은 1부터 센다",
    "rate {}": "비율 {}",
    "mean {} and scale {}": "평균 {}, 척도 {}",
    "mean {} and variance {}": "평균 {}, 분산 {}",
    "shape {} and rate {}": "형상 {}, 비율 {}",
    "Write {} for {}.": "{1}을 {0}로 쓴다.",
    "derivative of the density": "밀도의 도함수",
    "log of the density": "밀도의 로그",
    "By the definition of the density, {}.": "밀도의 정의에 따라 {}이다.",
    "definition of the beta function": "베타 함수의 정의",
    "a density times the derivative of its log": "밀도와 그 로그의 도함수의 곱",
    "{} is random": "{}: 확률 변수",
    "{} are independent": "{}: 서로 독립",
    "{} are independent and identically distributed": "{}: 독립 동일 분포",
    "symmetric": "대칭 행렬",
    "positive semidefinite": "양의 준정부호 행렬",
    "positive definite": "양의 정부호 행렬",
    "diagonal": "대각 행렬",
    "orthogonal": "직교 행렬",
    "invertible": "가역 행렬",
    "In components:": "성분으로 쓰면:",
    "At {}:": "{}에서:",
    "Where {}:": "{}인 경우:",
    "{}, for {}": "{}, 단 {}",
    "where": "여기서",
    "First the derivative by {}:": "먼저 {}에 대한 도함수를 구한다:",
    "Next, that by {}:": "다음은 {}에 대한 도함수이다:",
    "Finally, that by {}:": "마지막으로 {}에 대한 도함수이다:",
    "the indicator picks one term": "지시함수로 한 항만 남음",
    "definition of the digamma function": "디감마 함수의 정의",
    "{}, with {} held fixed": "{}, {} 고정",
    "Write {} for the derivative by {}.": "{1}에 대한 도함수의 이름: {0}.",
    "In summary:": "요약하면:",
    "from above, with {}": "위의 결과와 {}",
    "keep the terms that depend on {}": "{}에 의존하는 항만 남김",
    # Calculus
    "derivative of {}": "{}의 도함수",
    "derivative of max": "max의 도함수",
    "derivative of min": "min의 도함수",
    "derivative of the sigmoid": "시그모이드의 도함수",
    "derivative of the square root": "제곱근의 도함수",
    "derivative of the absolute value": "절댓값의 도함수",
    "derivative of an exponential": "지수함수의 도함수",
    "derivative of a constant": "상수의 도함수",
    "derivative of a linear function": "일차함수의 도함수",
    "derivative of a function": "함수의 도함수",
    "constant factor": "상수배의 미분법",
    "sum rule": "합의 미분법",
    "product rule": "곱의 미분법",
    "quotient rule": "몫의 미분법",
    "quotient rule, with a constant numerator": "몫의 미분법, 분자가 상수",
    "power rule": "거듭제곱의 미분법",
    "chain rule": "연쇄 법칙",
    "chain rule through {}": "연쇄 법칙, 거치는 변수 {}",
    "gradient of {}": "{}의 그래디언트",
    "a linear form": "일차 형식",
    "a quadratic form": "이차 형식",
    "a symmetric quadratic form": "대칭 이차 형식",
    "a norm": "노름",
    "a squared norm": "노름 제곱",
    "a sum of entries": "성분 합",
    "log-sum-exp": "로그-합-지수",
    "Jacobian of a linear map": "선형 사상의 야코비 행렬",
    "Jacobian of the softmax": "소프트맥스의 야코비 행렬",
    "Jacobian of the log-softmax": "로그 소프트맥스의 야코비 행렬",
    "Kronecker product times vec": "크로네커 곱과 vec의 곱",
    "trace of a Kronecker product": "크로네커 곱의 대각합",
    "norm of a Kronecker product": "크로네커 곱의 노름",
    "inner product of matrices": "행렬의 내적",
    "norm of a matrix": "행렬의 노름",
    "differentiate each entry": "성분마다 미분",
    "the trace is cyclic": "대각합의 순환성",
    "a scalar is its own transpose": "스칼라는 전치해도 같다",
    "read off the differential": "전미분에서 읽어 냄",
    "the gradient, above": "위의 그래디언트",
    "{}, and take the symmetric part": "{}, 대칭 부분을 취함",
    "{} stays symmetric, so its gradient is the symmetric part.": "{}의 대칭을 지키므로 대칭 부분을 취한다.",
    "{} stays diagonal, so its gradient is the diagonal part.": "{}의 대각 꼴을 지키므로 대각 부분을 취한다.",
    "At a kink, we take the slope of least size between those of its two sides.": (
        "꺾인 점에서는 양쪽 기울기 사이에서 크기가 가장 작은 값을 취한다."
    ),
    "inverse of a product": "곱의 역행렬",
    "rename the index": "첨자 이름을 바꿈",
    "derivative of the softmax": "소프트맥스의 도함수",
    "With these numbers:": "다음 값에서:",
    "The forward pass, from the input {}. The last layer has no activation.": (
        "입력 {}에서 시작하는 순전파. 마지막 층에는 활성화 함수가 없다."
    ),
    "The loss, against the target {}. Logarithms give nats.": "목표 {}에 대한 손실. 로그의 단위는 내트이다.",
    "Write {}. At the last layer:": "다음과 같이 둔다: {}. 마지막 층에서:",
    "At any layer, {} gives the gradients by its parameters:": "어느 층에서나 {}에서 매개변수의 그래디언트를 얻는다:",
    "It also gives {}:": "앞 층의 {}도 얻는다:",
    "In summary, from the last layer to the first:": "정리하면, 마지막 층에서 첫 층까지:",
    "In summary, start from the last layer, and repeat for {} from {} down to 1:": (
        "정리하면, 마지막 층에서 시작해 {} = {}부터 1까지 되풀이한다:"
    ),
    "Write {}.": "다음과 같이 둔다: {}.",
    "Here {} is any loss, and {} is the gradient that arrives from it.": "임의의 손실 {}에서 오는 그래디언트: {}.",
    "{} and chain rule": "{} 및 연쇄 법칙",
    "{}, inner function {}": "{}, 안쪽 함수 {}",
    "{}, inner functions {}": "{}, 안쪽 함수 {}",
    "logarithmic differentiation": "로그 미분법",
    "Jacobi's formula": "야코비 공식",
    "derivative of the inverse": "역행렬의 미분",
    "the sign is constant on each side": "부호는 양쪽에서 각각 상수",
    "differentiate each case": "경우마다 미분",
    "away from isolated points": "고립점을 제외하면",
    "as given": "주어진 식",
    "by definition": "정의에 따라",
    "by the assumptions": "가정에 따라",
    "from above": "위의 결과",
    "the first derivative, above": "위의 일계도함수",
    "the second derivative, above": "위의 이계도함수",
    "the third derivative, above": "위의 삼계도함수",
    "the derivative above": "위의 도함수",
    "since {}": "{}이므로",
    "since {} but {}": "{}인데 {}이므로",
    "definition of {}": "{}의 정의",
    **{f"definition of {name}": f"{name}의 정의" for name in ("softplus", "softmax", "tanh", "tan")},
    "definition of the sigmoid": "시그모이드의 정의",
    # Kinks
    "the slope at {}": "{}에서의 기울기",
    "The steps leave out {}, where the one-sided slopes agree, so the result holds there too.": (
        "위 계산은 {}인 점을 제외한다. 그 점에서 좌우 기울기가 같으므로 결과는 거기서도 성립한다."
    ),
    "The steps leave out {}, a kink with slopes {}. There we take {} of least size between them.": (
        "위 계산은 {}인 점을 제외한다. 그 점은 꺾인 점이고 좌우 기울기는 {}이다. "
        "거기서는 두 기울기 사이에서 절댓값이 가장 작은 {}을 택한다."
    ),
    "{}, the value": "{}이라는 값",
    "the value": "값",
    "At {} there can be a jump, at which this derivative does not exist.": (
        "{}에서는 불연속일 수 있으며, 그때는 이 도함수가 존재하지 않는다."
    ),
    "At {} there is a jump, so this derivative does not exist there.": (
        "{}에서는 불연속이므로 이 도함수가 존재하지 않는다."
    ),
    "At {} the slope can be infinite.": "{}에서는 기울기가 무한대일 수 있다.",
    "At {} the slope is infinite.": "{}에서는 기울기가 무한대이다.",
    "At a breakpoint, each switch takes its own slope, as in backpropagation.": (
        "경계점에서는 역전파에서처럼 각 분기 함수가 자신의 기울기를 취한다."
    ),
    # Algebra
    "simplify": "정리",
    "simplify the numerator": "분자를 정리",
    "simplify the fraction": "분수를 정리",
    "factor": "인수분해",
    "take out the common factor": "공통인수로 묶음",
    "cancel the common factor": "약분",
    "rearrange": "정리",
    "add {} to both sides": "양변에 {} 더하기",
    "subtract {} from both sides": "양변에서 {} 빼기",
    "multiply by {}": "양변에 {} 곱하기",
    "divide by {}": "양변을 {}(으)로 나누기",
    "take reciprocals": "양변의 역수",
    "take logs": "양변에 로그 취하기",
    "exponentiate": "양변에 지수함수 취하기",
    "square both sides": "양변 제곱",
    "take square roots": "양변의 제곱근",
    "raise to the power {}": "양변을 {} 제곱",
    "multiply by {} on the left": "왼쪽에 {} 곱하기",
    "multiply by {} on the right": "오른쪽에 {} 곱하기",
    "multiply by {} on the left and right": "왼쪽과 오른쪽에 {} 곱하기",
    "transpose both sides": "양변 전치",
    "sum over {}": "{}에 대해 합하기",
    "{}, if {}": "{} (조건: {})",
    "{} is invertible": "{} 가역",
    "multiply out": "전개",
    "common denominator": "통분",
    "collect terms": "동류항 정리",
    "split the fraction": "분수를 나누어 씀",
    "divide": "나눗셈",
    "divide through by the numerator": "분모와 분자를 분자로 나눔",
    "add up": "모두 더함",
    "take each case in turn": "경우를 나눔",
    "simplify each case": "경우마다 정리",
    "join the cases that agree": "같은 경우를 합침",
    "one formula covers the cases": "모든 경우를 한 식으로",
    "log of a product": "곱의 로그",
    "log of a quotient": "몫의 로그",
    "log of a reciprocal": "역수의 로그",
    "log of a power": "거듭제곱의 로그",
    "log undoes exp": "log는 exp의 역함수",
    "exp undoes log": "exp는 log의 역함수",
    "change of base": "밑의 변환",
    "quotient of exponentials": "지수법칙",
    "root of a square": "제곱의 제곱근",
    "symmetry of the sigmoid": "시그모이드의 대칭성",
    "the logit undoes the sigmoid": "로짓은 시그모이드의 역함수",
    "the logarithm lies below its tangent": "로그는 접선 아래에 있음",
    "double angle": "배각 공식",
    "Pythagorean identity": "피타고라스 항등식",
    "hyperbolic identity": "쌍곡선함수의 항등식",
    # Sums and indices
    "write out the sum": "합을 풀어 씀",
    "one sum": "하나의 합으로",
    "split the sum": "합을 나눔",
    "the terms are all equal": "모든 항이 같음",
    "the denominator is common": "분모가 공통",
    "the two sums are the same": "두 합이 같음",
    "the Kronecker delta picks one term": "크로네커 델타로 한 항만 남음",
    "in matrix form": "행렬 형태",
    "a dot product": "내적",
    # The sigmoid
    "The sigmoid from two logits": "두 로짓에서 얻는 시그모이드",
    "The logit": "로짓",
    "Why a threshold cannot learn": "임계값으로는 학습할 수 없는 이유",
    "The derivative of the sigmoid": "시그모이드의 도함수",
    "The sigmoid cross entropy": "시그모이드 교차 엔트로피",
    "The gradient of the sigmoid cross entropy": "시그모이드 교차 엔트로피의 기울기",
    "A logit is the logarithm of a weight. If “true” has the logit {} and “false” has {}, then the chance {} of "
    "“true” is its share of the two weights. Only the difference of the logits counts, so we fix the second at 0.": (
        "로짓은 가중치의 로그이다. 참의 로짓이 {}이고 거짓의 로짓이 {}이면, 참일 확률은 두 가중치 가운데 "
        "참이 차지하는 비율 {}이다. 로짓의 차이만 중요하므로 둘째 로짓을 0으로 고정한다."
    ),
    "The logit of a probability {} is the logarithm of its odds, {}. It undoes the sigmoid:": (
        "확률 {}의 로짓은 오즈의 로그, 곧 {}이다. 로짓은 시그모이드를 되돌린다:"
    ),
    "The sigmoid undoes it too:": "시그모이드도 로짓을 되돌린다:",
    "Its slope:": "그 기울기:",
    "A small change of a weight leaves the output of a threshold as it was, so the gradient says nothing about "
    "which way to move. With a sigmoid in its place, the gradient is zero only where the input is:": (
        "가중치를 조금 바꾸어도 임계값 함수의 출력은 그대로이므로, 기울기는 어느 쪽으로 움직일지 알려 주지 않는다. "
        "시그모이드로 바꾸면 입력이 0일 때만 기울기가 0이다:"
    ),
    "The label {} gives the true distribution, and the logit {} the predicted one. The unit is nats.": (
        "실제 분포는 정답 {}에서, 예측 분포는 로짓 {}에서 나온다. 단위는 내트이다."
    ),
    "The gradient is the prediction less the label. The loss is in nats.": (
        "기울기는 예측에서 정답을 뺀 값이다. 손실의 단위는 내트이다."
    ),
    # Information
    "Information": "정보량",
    "Entropy": "엔트로피",
    "The Huffman code": "허프만 부호",
    "Cross entropy": "교차 엔트로피",
    "KL divergence": "KL 발산",
    "Gibbs' inequality": "깁스 부등식",
    **{"bit": "비트", "bits": "비트", "nat": "내트", "nats": "내트"},
    **{"outcome": "사건", "probability": "확률", "code": "부호", "length": "길이"},
    "So {} is {} {}.": "따라서 {}의 값은 {} {}이다.",
    "So {} is about {} {}.": "따라서 {}의 값은 약 {} {}이다.",
    "put in the probabilities": "확률을 대입",
    "put in the probabilities and lengths": "확률과 길이를 대입",
    "work out the logarithms": "로그를 계산",
    "each distribution sums to 1": "각 분포의 합은 1",
    "For example:": "예를 들면:",
    "For example, in bits:": "비트 단위의 예:",
    "An outcome of probability {} carries {} bits. So one of {} equally likely outcomes carries, in bits:": (
        "확률이 {}인 사건의 정보량은 {} 비트이다. 따라서 확률이 같은 {}개의 사건 중 하나의 정보량은 비트 단위로:"
    ),
    "That is the number of yes-or-no questions that single it out, and also the average over all {}:": (
        "이는 그 사건을 가려내는 데 필요한 예/아니요 질문의 수이며, {}개 전체의 평균이기도 하다:"
    ),
    "An outcome that occurs once in {} tries carries {} bits. Entropy is the average, in bits:": (
        "{}번에 한 번 일어나는 사건의 정보량은 {} 비트이다. 엔트로피는 그 평균이며 단위는 비트이다:"
    ),
    "An outcome that never occurs adds nothing, because {} goes to 0 with {}:": (
        "{1}의 값이 0에 가까워지면 {0}도 0에 가까워지므로, 일어나지 않는 사건은 아무것도 더하지 않는다:"
    ),
    "Join the two least likely groups until one is left{}. Each join adds a bit to their codes.": (
        "하나만 남을 때까지 확률이 가장 낮은 두 묶음을 합친다{}. 합칠 때마다 그 부호가 한 비트씩 길어진다."
    ),
    "That equals the entropy {}, so no code can be shorter on average.": (
        "이 값은 엔트로피 {}의 값과 같으므로 평균 길이가 더 짧은 부호는 없다."
    ),
    "The entropy {}, which no code can beat, is about {} bits.": (
        "평균 길이의 하한인 엔트로피 {}의 값은 약 {} 비트이다."
    ),
    "Cross entropy is the mean length, in bits, of a code made for {} when the outcomes follow {}.": (
        "교차 엔트로피는 사건의 분포가 {1}일 때, {0}에 맞춘 부호의 평균 길이이다. 단위는 비트이다."
    ),
    "Where the two distributions are the same, it is the entropy, {}:": "두 분포가 같으면 엔트로피와 같다. 곧 {}:",
    "The KL divergence {} is what a code made for {} costs beyond the best one. In nats:": (
        "KL 발산 {}의 값은 {}에 맞춘 부호가 최적의 부호보다 더 쓰는 길이이다. 내트 단위로:"
    ),
    "No code beats the one made for the true distribution: {}. We work in nats.": (
        "실제 분포에 맞춘 부호보다 나은 부호는 없다: {}. 단위는 내트이다."
    ),
    "The logarithm bends away from its tangent, so the one inequality is an equality only where {} for every {}. "
    "Dividing by {} gives the same in bits, and an outcome of probability 0 changes nothing, by continuity.": (
        "로그는 접점에서만 접선과 만나므로, 등호는 모든 {1}에 대해 {0}일 때만 성립한다. "
        "{2}의 값으로 나누면 비트 단위에서도 같고, 확률이 0인 사건은 연속성에 의해 결론을 바꾸지 않는다."
    ),
    # The network
    "The forward pass of an MLP": "다층 퍼셉트론의 순전파",
    "Backpropagation": "역전파",
    "The softmax Jacobian": "소프트맥스의 야코비 행렬",
    "Softmax with cross entropy, in nats": "소프트맥스와 교차 엔트로피 (내트)",
    "Log-softmax": "로그 소프트맥스",
    "Log-sum-exp": "로그-합-지수",
    "A dense layer": "완전 연결 층",
    "A dense layer on a batch": "배치에 대한 완전 연결 층",
    "Linear regression": "선형 회귀",
    "Logistic regression, in nats": "로지스틱 회귀 (내트)",
    "LayerNorm": "층 정규화",
    "RMSNorm": "RMS 정규화",
    "BatchNorm": "배치 정규화",
    "Scaled dot-product attention": "스케일드 내적 어텐션",
    **{
        "layer": "층",
        "weights": "가중치",
        "biases": "편향",
        "parameters": "매개변수",
        "symbol": "기호",
        "meaning": "뜻",
    },
    **{"{} layers": "{}개", "{} layer": "{}개", "layer {}": "{}층"},
    "Layers are counted by their weights, so the sizes {} make {}. The input is layer 0, and layer {} has {} nodes.": (
        "층은 가중치를 기준으로 세므로 크기가 {}인 신경망의 층은 {}이다. 입력은 0층이고, {}층의 노드는 {}개이다."
    ),
    "a weight for each input, and a bias": "입력마다 가중치 하나, 그리고 편향",
    "put in the sizes": "크기를 대입",
    "One node takes the dot product of its weights with the inputs, and adds its bias:": (
        "노드 하나는 가중치와 입력의 내적에 편향을 더한다:"
    ),
    "Every node of every layer does the same, and then applies the activation {}:": (
        "모든 층의 모든 노드가 같은 계산을 한 뒤 활성화 함수 {}에 넣는다:"
    ),
    "The hidden layers use ReLU, and the one output uses the sigmoid:": (
        "은닉층은 ReLU를, 하나뿐인 출력은 시그모이드를 쓴다:"
    ),
    "The hidden layers use ReLU, and the last uses softmax:": "은닉층은 ReLU를, 마지막 층은 소프트맥스를 쓴다:",
    "Softmax acts on the whole output layer, not on one node, and so the outputs sum to 1:": (
        "소프트맥스는 노드 하나가 아니라 출력층 전체에 작용하며, 그래서 출력의 합이 1이다:"
    ),
    "Call the whole of layer {} the function {}. The network is their composition:": (
        "{}층 전체를 나타내는 함수가 {}일 때, 신경망은 이 함수들의 합성이다:"
    ),
    "the input vector": "입력 벡터",
    "the weights of a layer, a row for each of its nodes": "층의 가중치, 노드마다 한 행",
    "its biases": "그 층의 편향",
    "its weighted sums": "그 층의 가중합",
    "its activations": "그 층의 활성값",
    "keeps what is positive, and makes the rest 0": "양수는 그대로 두고 나머지는 0으로",
    "turns the last weighted sums into probabilities": "마지막 가중합을 확률로 바꿈",
    "the predicted probability of each class": "각 클래스의 예측 확률",
    "Here {} stands for any loss, and {} for the gradient that arrives from it.": (
        "여기서 임의의 손실을 나타내는 것이 {}이고, 그 손실에서 전해 오는 기울기가 {}이다."
    ),
    "An example, with these numbers:": "다음 수로 계산한 예:",
    "Forward, to three decimals:": "순전파, 소수 셋째 자리까지:",
    "Backward:": "역전파:",
    "After one step of gradient descent with {}, the parameters are:": "{}인 경사 하강법을 한 번 적용한 뒤의 매개변수:",
    # Stable code
    "Stable code": "수치적으로 안정한 코드",
    "Otherwise:": "그 밖의 경우:",
    "Otherwise, where {}:": "그 밖에 {}인 경우:",
    "named functions": "이름 있는 함수로 표기",
    "functions that do not cancel": "자릿수 상쇄가 없는 함수",
    "functions that neither cancel nor overflow": "자릿수 상쇄와 오버플로가 없는 함수",
    "each exponential in two halves, which stay in range": "범위를 넘지 않도록 지수 함수를 절반씩 나눔",
    "cancel, with each exponential taken relative to the largest": "지수 함수를 가장 큰 것 기준으로 쓰고 소거",
    "cancel inside each logarithm": "각 로그 안에서 소거",
    "cancel, with each sum divided by its largest term": "각 합을 가장 큰 항으로 나누고 소거",
    "each part by itself": "부분마다 따로 변형",
    "the limit": "극한값",
    "the first term of a series": "급수의 첫 항",
    "an exponential below the range of floats": "부동소수점 범위보다 작은 지수 함수",
    "a polynomial within 2⁻⁵⁵": "오차 2⁻⁵⁵ 이내의 다항식",
    "Each P is a polynomial of the degree shown, fitted to true values at Chebyshev points.": (
        "각 P는 표시된 차수의 다항식으로, 체비쇼프 점에서 참값에 맞춘 것이다."
    ),
    "The bound is {} units in the last place times the condition number.": "오차 한계는 {} ulp에 조건수를 곱한 값이다.",
    "No fast form meets it for all of {}, so there some elements take the slow path.": (
        "{} 전체에서 한계를 지키는 빠른 식이 없어, 그 범위의 일부 원소는 느린 경로로 계산한다."
    ),
    "It is met in float32 by working in float64.": "float32 입력은 float64로 계산하여 한계를 지킨다.",
    **{"Code": "코드", "Precision": "정밀도", "Points": "점의 수", "as written": "원래 식", "stable": "안정한 식"},
    **{"Outside the bound": "한계를 넘은 점", "Worst error over the bound": "최대 오차 / 한계"},
    # The catalog's index
    **{"name": "이름", "topic": "주제", "Activations: {}.": "활성화 함수: {}.", "Losses: {}.": "손실 함수: {}."},
}
