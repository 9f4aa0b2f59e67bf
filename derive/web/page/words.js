// The page's own words. English is the key, as in derive/write/korean.py, which has the words of the derivations.

const KOREAN = {
  Ask: "질문",
  "Check my work": "풀이 검사",
  "Light or dark": "밝게 또는 어둡게",
  "Derivations, with every line checked": "한 줄 한 줄 검증하는 수식 유도",
  "Your question": "질문",
  "x^2 e^-x, or any LaTeX": "x^2 e^-x 또는 LaTeX",
  "Work it out": "풀기",
  Task: "할 일",
  Automatic: "자동",
  Differentiate: "미분",
  Solve: "해 구하기",
  Evaluate: "값 구하기",
  "Taylor polynomial": "테일러 다항식",
  Prove: "증명",
  "Prove, or else solve": "증명 또는 해 구하기",
  Entropy: "엔트로피",
  "Huffman code": "허프먼 부호",
  "Variable (wrt)": "변수 (wrt)",
  Order: "차수",
  At: "대입할 값",
  Around: "중심",
  Assume: "가정",
  By: "변수",
  Answer: "답",
  "Your answer": "나의 답",
  "In any equal form": "같은 식이면 어떤 꼴이든",
  Check: "검사",
  "Right.": "정답입니다.",
  "That is not equal to the answer.": "정답과 같지 않습니다.",
  "That could not be decided.": "판정하지 못했습니다.",
  Steps: "풀이",
  Detail: "자세한 정도",
  Brief: "간단히",
  Full: "자세히",
  Practise: "연습",
  "Show the next step": "다음 단계 보기",
  Plot: "그래프",
  Copy: "복사",
  Link: "링크",
  "The text to copy": "복사할 내용",
  "Copied.": "복사했습니다.",
  "Copy it from here.": "아래에서 복사하세요.",
  "Find the wrong line": "틀린 줄 찾기",
  "Your work": "나의 풀이",
  "Paste your working, one step a line, or notes in Markdown or LaTeX":
    "풀이를 한 줄에 한 단계씩, 또는 Markdown이나 LaTeX 노트를 붙여 넣으세요",
  "Take every equals sign for a claim": "모든 등호를 주장으로 보기",
  "Try a sample": "예시 넣기",
  "No equation was found. In notes, put the maths between $ signs.": "등식을 찾지 못했습니다. 노트에서는 수식을 $ 사이에 넣으세요.",
  Given: "조건",
  "Read as": "읽은 방식",
  "Look at": "살펴볼 곳",
  proved: "증명됨",
  sampled: "표본 검사",
  holds: "성립",
  wrong: "틀림",
  definition: "정의",
  undecided: "판정 불가",
  unread: "읽지 못함",
  Progress: "진행 상황",
  "Loading the engine": "엔진을 내려받는 중",
  "Starting the engine": "엔진을 시작하는 중",
  "The engine did not load.": "엔진을 불러오지 못했습니다.",
  "Try again": "다시 시도",
  Working: "계산 중",
  Stop: "중지",
  "Everything runs in this page. Nothing that you type is sent anywhere.":
    "모든 계산은 이 페이지 안에서 합니다. 입력한 내용은 어디로도 보내지 않습니다.",
};

export let lang = "en";

export const say = (english) => (lang === "ko" ? KOREAN[english] : english);

// By default, the browser's own.
export function setLanguage(wanted = navigator.language) {
  lang = document.documentElement.lang = wanted.startsWith("ko") ? "ko" : "en";
  for (const [key, property] of [["text", "textContent"], ["label", "ariaLabel"], ["placeholder", "placeholder"]]) {
    for (const part of document.querySelectorAll(`[data-${key}]`)) part[property] = say(part.dataset[key]);
  }
  const other = lang === "ko" ? { lang: "en", textContent: "English" } : { lang: "ko", textContent: "한국어" };
  Object.assign(document.getElementById("language"), other);
}
