// Every word of the page, as [English, Korean].

const WORDS = {
  search: ["Code or name: 030200, 삼성, AAPL", "종목 코드나 이름 검색: 030200, 삼성, AAPL"],
  matches: ["Matching tickers", "검색 결과"],
  watchlist: ["Watchlist", "관심 종목"],
  openFile: ["Open file", "파일 열기"],
  otherLanguage: ["한국어", "English"],
  theme: ["Switch between light and dark", "밝은 화면과 어두운 화면 전환"],
  disclaimer: [
    "Statistical ranges from past prices alone. They know no news, and are not investment advice.",
    "과거 가격만으로 계산한 통계적 범위입니다. 뉴스를 반영하지 않으며 투자 권유가 아닙니다.",
  ],
  loading: ["Loading…", "불러오는 중…"],
  keyTitle: ["This service needs an API key", "API 키가 필요합니다"],
  keyHelp: ["Ask whoever runs it. The key is kept until this tab closes.", "운영자에게 문의하세요. 키는 이 탭을 닫을 때까지만 보관됩니다."],
  keyWrong: ["That key was not accepted. Try another.", "키가 올바르지 않습니다. 다시 입력하세요."],
  key: ["API key", "API 키"],
  continue: ["Continue", "계속"],

  welcomeTitle: ["How far might it move in the next ten days?", "앞으로 10거래일, 얼마나 움직일까요?"],
  welcomeText: [
    "nextclose gives the range in which a close is likely to fall, and shows how often such ranges have held. Search above, or drop a CSV or Excel file of daily prices anywhere on this page.",
    "nextclose는 종가가 들어올 만한 범위와, 그 범위가 실제로 얼마나 맞았는지를 보여 줍니다. 위에서 검색하거나 일별 가격이 담긴 CSV·엑셀 파일을 이 화면에 끌어다 놓으세요.",
  ],
  samples: ["Samples that need no network", "네트워크 없이 볼 수 있는 예시"],
  popular: ["Or start with", "바로 보기"],

  lastClose: ["Close on {day}", "{day} 종가"],
  onTheDay: ["on the day", "전일 대비"],
  nextDay: ["Next trading day, {day}", "다음 거래일, {day}"],
  tenthDay: ["Tenth trading day, {day}", "10거래일 뒤, {day}"],
  eightInTen: ["8 times in 10: {span}", "10번 중 8번: {span}"],
  stale: ["Stale prices", "지연된 가격"],
  chart: ["Closing prices and forecast ranges. The table below has the figures.", "종가와 예측 범위 차트. 수치는 아래 표에 있습니다."],
  period: ["Period shown", "표시 기간"],
  days21: ["1M", "1개월"], days63: ["3M", "3개월"], days250: ["1Y", "1년"], days1250: ["5Y", "5년"],
  pastDay: ["Forecast from", "예측 기준일"],
  latest: ["Back to the latest day", "최근 거래일로 돌아가기"],
  model: ["Model", "모델"],
  defaultModel: ["Default", "기본"],
  compare: ["Compare with", "비교 모델"],
  none: ["None", "없음"],
  close: ["Close", "종가"],
  volume: ["Volume", "거래량"],
  median: ["Median", "중앙값"],
  band: ["{band}% range", "{band}% 범위"],
  otherModel: ["{name}: median and 80% range", "{name}: 중앙값과 80% 범위"],
  tenDays: ["Day by day", "날짜별 예측"],
  date: ["Date", "날짜"],
  chanceUp: ["Chance higher", "상승 확률"],
  outcome: ["What happened", "실제 종가"],
  outside: ["outside the 80% range", "80% 범위 밖"],
  download: ["Download CSV", "CSV 내려받기"],

  quality: ["How good is this?", "얼마나 믿을 만한가요?"],
  skill: [
    "On {market} prices from {first} to {last}, held out while it learned, this model's loss was {size} {direction} than GARCH's, the standard method, and its 80% range held {cover} of outcomes.",
    "학습에서 제외한 {first}~{last} {market} 가격에서 이 모델의 오차는 표준 기법인 GARCH보다 {size} {direction}, 80% 범위에는 실제 종가의 {cover}가 들어왔습니다.",
  ],
  lower: ["lower", "작았고"], higher: ["higher", "컸고"],
  otherMarket: ["It was not scored on this ticker's market.", "이 종목의 시장에서는 평가되지 않았습니다."],
  noScores: ["This model has no stored scores. Run nextclose backtest to measure it.", "이 모델에는 저장된 평가가 없습니다. nextclose backtest로 측정하세요."],
  vsGarch: ["Loss saved vs GARCH", "GARCH 대비 개선"],
  vsLast: ["Median vs last close", "직전 종가 대비 개선"],
  inside: ["In {band}%", "{band}% 적중"],
  record: ["This ticker's track record", "이 종목의 예측 기록"],
  recordSummary: [
    "Of {count} forecasts recorded beforehand, {cover} fell inside the 80% range. The median missed by {mape} on average; repeating the last close, by {still}.",
    "미리 기록한 예측 {count}건 중 {cover}가 80% 범위에 들어왔습니다. 중앙값의 평균 오차는 {mape}, 직전 종가를 그대로 쓰면 {still}입니다.",
  ],
  noRecord: [
    "No recorded forecast has an outcome yet. The schedule records those of the watchlist after each close.",
    "결과가 확정된 예측 기록이 아직 없습니다. 관심 종목의 예측은 장 마감 후 스케줄러가 기록합니다.",
  ],
  daysAhead: ["Days ahead", "예측 일수"],
  recordChart: ["Recorded 80% ranges and the closes that followed.", "기록된 80% 범위와 실제 종가 차트."],

  name: ["Name", "종목"],
  change: ["Day", "등락"],
  nextRange: ["Next day, 80%", "다음 날 80%"],
  tenthRange: ["Tenth day, 80%", "10일 뒤 80%"],
  fan: ["Fan", "범위"],
  leftOut: ["Not forecast", "예측하지 못한 종목"],
  again: ["Try again", "다시 시도"],
  useBaseline: ["Use the GARCH baseline", "GARCH 기준 모델로 보기"],

  "problem.unknown_ticker": ["No such ticker. Check the code, or search by name.", "종목을 찾을 수 없습니다. 코드를 확인하거나 이름으로 검색하세요."],
  "problem.unknown_model": ["That model cannot be used. Choose another.", "사용할 수 없는 모델입니다. 다른 모델을 선택하세요."],
  "problem.not_trading": ["This stock is halted or delisted on that day. Pick an earlier one.", "거래정지 또는 상장폐지된 종목입니다. 더 이른 날짜를 선택하세요."],
  "problem.look_ahead": [
    "This model has already seen what followed that day, so its forecast would prove nothing. A baseline has not.",
    "이 모델은 그날 이후의 가격을 이미 학습했기 때문에 공정한 예측이 될 수 없습니다. 기준 모델을 사용하세요.",
  ],
  "problem.too_little_history": ["A forecast needs at least 20 traded days. Give a longer history.", "예측에는 20거래일 이상의 가격이 필요합니다. 더 긴 기간을 사용하세요."],
  "problem.unreadable_file": ["This file cannot be read as one ticker's daily prices. Export it again.", "한 종목의 일별 가격으로 읽을 수 없는 파일입니다. 다시 내보내 주세요."],
  "problem.missing_input": ["This model needs a column that these prices lack. Choose another.", "이 모델에 필요한 열이 가격 자료에 없습니다. 다른 모델을 선택하세요."],
  "problem.too_large": ["That is too large. Send fewer rows.", "너무 큽니다. 행 수를 줄여 주세요."],
  "problem.invalid_request": ["That is not a valid request. Check the ticker and the date.", "올바르지 않은 요청입니다. 종목과 날짜를 확인하세요."],
  "problem.busy": ["The service is busy. Try again in a moment.", "요청이 많습니다. 잠시 후 다시 시도하세요."],
  "problem.source_unavailable": [
    "Prices cannot be fetched just now. Try again later, or use a sample or your own file.",
    "지금은 가격을 가져올 수 없습니다. 잠시 후 다시 시도하거나 예시 또는 파일을 사용하세요.",
  ],
  "problem.unauthorized": ["An API key is needed. Try again to enter one.", "API 키가 필요합니다. 다시 시도를 눌러 입력하세요."],
  "problem.unreachable": ["nextclose does not answer. Check that it is running, and try again.", "nextclose가 응답하지 않습니다. 실행 중인지 확인하고 다시 시도하세요."],
  "problem.internal_error": ["Something failed. Try again, or tell whoever runs this service.", "오류가 발생했습니다. 다시 시도하거나 운영자에게 알려 주세요."],
};

// The API words its notices in English. {0} and {1} are the dates or codes in that message.
const KOREAN_NOTICES = {
  model_saw_later_days: "가격은 {0}까지이고 모델은 {1}까지 학습했습니다. 이 예측으로는 성능을 판단할 수 없습니다.",
  level_shift: "{0}의 급변은 수정되지 않은 액면분할로 보여 수익률에서 제외했습니다.",
  rows_left_out: "종가를 믿을 수 없거나 휴장일인 행({0} 등)을 제외했습니다.",
  file_left_out: "읽을 수 없는 예전 파일을 제외했습니다.",
  stale_prices: "{0} 이후의 가격이 없거나 일부 빠져 있습니다.",
  no_trade: "{0} 이후 거래가 없어 그날의 종가를 사용했습니다.",
  gap: "{0} 직전에 일주일 이상 가격이 없습니다.",
  large_move: "{0}의 큰 변동을 실제 수익률로 보았습니다. 액면분할이라면 범위가 실제보다 넓습니다.",
  ex_dividend: "지난 흐름으로 보아 {0}이 배당락일일 가능성이 높습니다. 그날부터의 예측에 예상 하락분을 반영했습니다.",
  no_overnight: "밤사이 미국 시장을 반영하지 못해 전날 저녁의 예측을 보여 드립니다.",
  short_history: "가격 기록이 60거래일보다 짧습니다.",
  unknown_calendar: "시장과 휴장일을 알 수 없어 지금까지 거래된 요일을 거래일로 보았습니다.",
  unfinished_day: "{0} 이후의 행은 종가가 확정되지 않아 제외했습니다.",
  earlier_day: "{0} 이후에는 확정된 가격이 없습니다.",
  close_is_open: "이 자료는 시가를 종가로 제공합니다. 다음 날의 시가를 종가로 사용했습니다.",
  same_name: "미국 종목입니다. 같은 이름의 한국 종목은 {0}입니다.",
  outside_learned_levels: "최근 종가가 이 모델이 학습한 가격대를 벗어났습니다. 예측을 신뢰하지 마세요.",
};

const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const language = () => document.documentElement.lang;

export const has = (key) => key in WORDS;

export const t = (key, values = {}) => fill(WORDS[key][language() === "ko" ? 1 : 0], values);

export function noticeText({ code, message }) {
  const korean = language() === "ko" && KOREAN_NOTICES[code];
  return korean ? fill(korean, message.match(/\d{4}-\d\d-\d\d|\b\d{4}\w\w\b/g) ?? []) : message;
}
