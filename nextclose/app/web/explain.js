// The API's refusals and notices in the page's words, as [English, Korean], filled in from their `values`.
// Where the English is null, the API's own text serves.

import { fill, inLanguage, language } from "./words.js";

const TITLES = {
  unknown_ticker: ["No such ticker. Check the code, or search by name.", "종목을 찾을 수 없습니다. 코드를 확인하거나 이름으로 검색하세요."],
  unknown_model: ["That model cannot be used.", "사용할 수 없는 모델입니다."],
  not_trading: ["This stock is halted or delisted on that day.", "그날 거래정지 또는 상장폐지 상태인 종목입니다."],
  look_ahead: ["This model has already seen what followed that day.", "이 모델은 그날 이후의 가격을 이미 학습했습니다."],
  too_little_history: ["There are too few traded days.", "거래일 수가 부족합니다."],
  unreadable_file: ["This file cannot be read.", "파일을 읽을 수 없습니다."],
  missing_input: ["This model needs a column that these prices lack.", "이 모델에 필요한 열이 가격 자료에 없습니다."],
  too_large: ["That is too large.", "허용된 크기를 넘었습니다."],
  invalid_request: ["That cannot be answered as it stands.", "처리할 수 없는 요청입니다."],
  request_timeout: ["The upload stalled.", "전송이 중간에 멈췄습니다."],
  busy: ["The service is busy. Try again in a moment.", "요청이 밀려 있습니다. 잠시 후 다시 시도하세요."],
  source_unavailable: ["Prices cannot be fetched just now. Try again later.", "지금은 가격을 가져올 수 없습니다. 잠시 후 다시 시도하세요."],
  unauthorized: ["An API key is needed. Try again to enter one.", "API 키가 필요합니다. 다시 시도를 눌러 입력하세요."],
  unreachable: ["nextclose does not answer. Check that it is running, and try again.", "nextclose가 응답하지 않습니다. 실행 중인지 확인하고 다시 시도하세요."],
  file_changed: ["The file has changed, or is no longer open. Open it again.", "파일이 바뀌었거나 더 이상 열려 있지 않습니다. 다시 열어 주세요."],
  internal_error: ["Something failed. Try again, or tell whoever runs this service.", "오류가 발생했습니다. 다시 시도하거나 운영자에게 알려 주세요."],
  holdings_refused: ["The risk cannot be measured with every holding.", "일부 종목 때문에 위험을 계산할 수 없습니다."],
};

// By `reason`, by a limit's `unit`, or by code where there is none.
const CAUSES = {
  not_trading: ["It last traded on {last_trade}.", "마지막 거래일은 {last_trade}입니다."],
  ends_early: ["Its prices end on {last_trade}.", "가격이 {last_trade}까지만 있습니다."],
  look_ahead: [
    "It learned from prices up to {trained_until}, so its forecast would prove nothing. GARCH can answer for any day.",
    "{trained_until}까지의 가격으로 학습했기 때문에 공정한 예측이 될 수 없습니다. GARCH는 어느 날짜든 예측할 수 있습니다.",
  ],
  too_little_history: ["There are {days} up to that day, and a forecast needs {needed}.", "그날까지의 거래일은 {days}일이고, 예측에는 {needed}일이 필요합니다."],
  too_far: ["That move is too far out to estimate.", "그 정도의 변동은 너무 드물어 추정할 수 없습니다."],
  no_days: ["No day of that period can be forecast.", "그 기간에는 예측할 수 있는 날이 없습니다."],
  missing_input: ["The column is {column}.", "필요한 열: {column}"],
  too_large: [null, "양을 줄여 주세요."],
  bytes: [null, "한도는 {most}바이트입니다. 양을 줄여 주세요."],
  rows: [null, "한도는 {most}행입니다. 양을 줄여 주세요."],
  tickers: [null, "한도는 {most}종목입니다. 양을 줄여 주세요."],
  items: [null, "한도는 {most}개입니다. 양을 줄여 주세요."],
  horizon: ["This model forecasts up to {steps} days ahead.", "이 모델은 {steps}거래일까지만 예측합니다."],
  unsuitable_model: ["This model cannot forecast this series.", "이 모델로는 이 종목을 예측할 수 없습니다."],
  not_a_ticker: ["“{ticker}” is neither a code nor a name.", "종목 코드나 이름이 아닙니다: {ticker}"],
  bad_field: ["A part of the address is not valid: {field}.", "주소의 일부가 올바르지 않습니다: {field}"],
  downloading: ["Its prices are still being downloaded.", "가격을 아직 내려받는 중입니다."],
  download_limit: ["You have reached this minute's limit on downloads.", "1분 동안 내려받을 수 있는 한도에 이르렀습니다."],
  no_listing: ["The list of Korean stocks is not at hand yet. A code works without it.", "한국 종목 목록을 아직 받지 못했습니다. 종목 코드로는 조회할 수 있습니다."],
  no_official_close: ["No provider gives its official close just now.", "지금은 어느 제공처에서도 공식 종가를 받을 수 없습니다."],
  no_members: ["This service has no stocks of {universe}.", "이 서비스에는 {universe} 종목이 없습니다."],
  holdings_refused: ["{tickers}: halted, unknown, or lacking prices or an exchange rate.", "{tickers}: 거래정지 상태이거나, 종목·가격·환율을 찾을 수 없습니다."],
  no_rate: ["The exchange rate {rate} cannot be had.", "{rate} 환율을 가져올 수 없습니다."],
  unknown_currency: ["The currency of its prices is unknown.", "가격의 통화를 알 수 없습니다. 통화나 시장을 지정해 주세요."],
  monthly: [null, "월별 자료입니다. 일별 가격으로 다시 내보내 주세요."],
  weekly: [null, "주별 자료입니다. 일별 가격으로 다시 내보내 주세요."],
  intraday: [null, "분·시간 단위 자료입니다. 일별 가격으로 다시 내보내 주세요."],
  web_page: [null, "이름만 엑셀 파일인 웹 페이지입니다. 엑셀에서 열어 .xlsx로 다시 저장하세요."],
  not_prices: [null, "종가 열이 가격이 아니라 등락이나 거래량으로 보입니다. 가격을 내보내 주세요."],
  several_tickers: ["It holds several tickers. Save one in a file.", "여러 종목이 들어 있습니다. 한 파일에 한 종목만 저장하세요."],
  several_sheets: [null, "자료가 든 시트가 여러 개입니다. 하나만 남겨 주세요."],
  repeated_column: [null, "같은 이름의 열이 여러 개입니다: {column}"],
  file_kind: [null, "읽을 수 없는 형식입니다. CSV나 .xlsx로 저장하세요."],
  no_rows: [null, "가격이 든 행이 없습니다."],
  no_header: [null, "종가 열을 찾지 못했습니다. 열 이름을 날짜와 종가로 하고 UTF-8로 저장하세요."],
  no_dates: [null, "날짜 열이 없습니다. 한 종목의 일별 가격을 저장하세요."],
  quotes: [null, "따옴표의 짝이 맞지 않아 표로 읽을 수 없습니다."],
  too_many_cells: [null, "{line}행의 칸이 머리글보다 많습니다. 쉼표가 든 숫자는 따옴표로 묶어 주세요."],
  decimal_mark: [null, "{cell} 같은 숫자의 구분 기호가 천 단위인지 소수점인지 알 수 없습니다. 천 단위 구분 없이 저장하세요."],
  bad_date: [null, "{line}행의 날짜를 읽을 수 없습니다({cell}). 2024-11-22처럼 써 주세요."],
  date_order: [null, "{cell} 같은 날짜는 월과 일을 구별할 수 없습니다. 2024-11-22처럼 써 주세요."],
  weekend_rows: [null, "{market} 휴장일인 주말의 행이 많습니다. 시장과 날짜를 확인하세요."],
  bad_close: [null, "{day}의 종가를 읽을 수 없거나 믿을 수 없습니다. 그 행을 고치거나 지워 주세요."],
  files_disagree: [null, "{ticker}의 파일들이 겹치는 날의 가격 대부분에서 서로 다릅니다. 하나를 지우거나 이름을 바꿔 주세요."],
  no_holdings_header: [null, "보유 종목을 찾지 못했습니다. 종목코드나 종목명 열과, 수량이나 평가금액 열이 있어야 합니다."],
  no_ticker: [null, "{line}행이 어느 거래소의 어느 종목인지 알 수 없습니다. 005930, 0700.HK, VOD.L처럼 써 주세요."],
  not_multiplying: [null, "{line}행의 수량과 가격을 곱한 값이 평가금액과 다릅니다."],
  not_adding_up: [null, "{line}행이 다른 행들의 합과 맞지 않습니다. 빠지거나 겹친 행이 없는지 확인하세요."],
  which_currency: [null, "{line}행의 금액이 어느 통화인지 알 수 없습니다. 머리글이나 금액 옆에 통화를 써 주세요."],
  shares_or_money: [null, "‘{column}’ 열이 수량인지 금액인지 알 수 없습니다. 열 이름을 수량이나 평가금액으로 바꿔 주세요."],
  two_holdings_columns: [null, "다음 열 중 어느 것을 읽어야 할지 알 수 없습니다. 하나만 남겨 주세요: {columns}"],
  history_of_trades: [null, "거래 내역이며, {line}행 때문에 지금의 잔고를 알 수 없습니다. 잔고를 내보내 주세요."],
  another_listing: [
    "Its price is given as {price}, and that ticker closed at {close}. Give the ticker with its exchange.",
    "가격이 {price}로 적혀 있는데 이 종목의 종가는 {close}입니다. 다른 거래소의 종목이라면 거래소를 붙여 주세요.",
  ],
  bad_holding: [null, "{line}행의 종목이나 수량·금액을 읽을 수 없습니다."],
};

const NOTICES = {
  model_saw_later_days: [null, "가격은 {day}까지이고 모델은 {trained_until}까지 학습했습니다. 이 예측으로는 성능을 판단할 수 없습니다."],
  level_shift: [null, "{days}의 급변은 수정되지 않은 액면분할이나 병합으로 보여 수익률에서 제외했습니다."],
  rows_left_out: [null, "종가를 믿을 수 없거나 휴장일인 행을 제외했습니다: {days}"],
  file_left_out: [null, "읽을 수 없는 예전 파일을 제외했습니다."],
  stale_prices: [null, "{day} 이후의 가격이 없거나 일부 빠져 있습니다."],
  unofficial_close: [null, "공식 종가를 확인하지 못해 애프터마켓 가격일 수 있는 날이 있습니다: {days}"],
  no_trade: [null, "{day} 이후 거래가 없어 그날의 종가를 사용했습니다."],
  gap: [null, "{days} 직전에 일주일 이상 가격이 없습니다."],
  large_move: [null, "{days}의 큰 변동을 실제 수익률로 보았습니다. 액면분할이라면 범위가 실제보다 넓습니다."],
  ex_dividend: [null, "지난 흐름으로 보아 {day}에 배당락이 있을 가능성이 높습니다. 그날부터의 예측에 예상 하락분을 반영했습니다."],
  no_overnight: [null, "밤사이 미국 시장을 반영하지 못해 저녁 예측을 보여 드립니다."],
  no_quote: [null, "현재가를 쓸 수 없어 최근 종가 기준의 예측을 보여 드립니다."],
  session_not_included: ["Trading on {day} has begun, and this forecast knows nothing of it.", "{day} 장이 시작되었지만, 이 예측에는 오늘의 움직임이 반영되지 않았습니다."],
  earnings: [null, "실적 발표가 {day} 이후의 종가를 움직일 수 있습니다."],
  short_history: [null, "가격 기록이 {count}거래일뿐입니다."],
  unknown_calendar: [null, "시장과 휴장일을 알 수 없어 지금까지 거래된 요일을 거래일로 보았습니다."],
  unfinished_day: [null, "{day} 이후의 행은 종가가 확정되지 않아 제외했습니다."],
  earlier_day: [null, "{day} 이후에는 확정된 가격이 없습니다."],
  close_is_open: [null, "이 자료는 시가를 종가로 제공합니다. 다음 날의 시가를 종가로 사용했습니다."],
  same_name: [null, "미국 종목입니다. 같은 이름의 한국 종목은 {korean}입니다."],
  outside_learned_levels: [null, "최근 종가가 이 모델이 학습한 가격대를 벗어났습니다. 예측을 신뢰하지 마세요."],
  assumed_correlation: [null, "{tickers}: 가격 기록이 짧아, 다른 종목과의 상관관계를 일부 가정했습니다."],
  shared_day: [null, "{ticker}의 가격이 {day}까지만 있어, 같은 시장의 종목을 모두 그날 기준으로 계산했습니다."],
  dividend_counted: [null, "{day}에 배당락이 예상됩니다. 배당금을 받으므로 그 하락은 손실로 세지 않았습니다."],
  holdings_left_out: ["These figures leave out {tickers}.", "다음 종목을 빼고 계산했습니다: {tickers}"],
  lines_left_out: ["These lines are not stocks, and are not counted: {lines}.", "종목이 아니어서 제외한 행: {lines}"],
  netted_trades: [
    "The holdings were added up from trades. They lack any earlier purchase or split that the file lacks.",
    "거래 내역을 합산해 잔고를 구했습니다. 파일에 없는 이전 매수나 액면분할은 반영되지 않았습니다.",
  ],
  no_room: [null, "한도 안에서는 더 보유할 수 있는 수량이 없습니다."],
  large_size: [null, "평소 하루 거래량에 비해 너무 많아, 하루에 거래하면 가격을 움직입니다."],
  days_left_out: [null, "VaR를 계산할 수 없어 제외한 날이 {count}일 있습니다."],
  too_good: [null, "예측이 지나치게 정확합니다. 미래의 정보가 섞였을 수 있습니다."],
  repeats_last_close: [null, "예측이 직전 종가를 하루 늦게 따라갈 뿐입니다."],
  rows_not_scored: [null, "채점하지 못한 행이 있습니다."],
  small_value: [null, "금액을 {currency} 기준으로 읽었더니 0.1주에 못 미치는 종목이 있습니다: {tickers}"],
};

const lacksAValue = (text, values) => [...text.matchAll(/\{(\w+)\}/g)].some(([, name]) => !(name in values));

export const problemTitle = ({ code, values }) => inLanguage(TITLES[values?.reason] ?? TITLES[code] ?? TITLES.internal_error);

export function problemCause({ code, detail, values = {} }) {
  if (values.reason === "holdings_refused" && values.cause in CAUSES) {
    return `${fill("{tickers}", values)}: ${problemCause({ code, detail, values: { ...values, reason: values.cause } })}`;
  }
  const words = CAUSES[values.reason ?? values.unit ?? code], own = words && inLanguage(words);
  if (own && !lacksAValue(own, values)) return fill(own, values);
  const isForReaders = words?.[0] === null || code === "unreadable_file"; // the others name fields and commands
  return language() === "en" && isForReaders ? detail : "";
}

export const problemText = (problem) => [problemTitle(problem), problemCause(problem)].filter(Boolean).join(" ");

export function noticeText({ code, message, values }) {
  const words = NOTICES[values.reason] ?? NOTICES[code], own = words && inLanguage(words);
  return own ? fill(values.about ? `{about}: ${own}` : own, values) : message;
}
