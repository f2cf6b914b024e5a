"""Ranks tickers by how wide their ten-day range is. Usage: python screener.py TICKER..."""

import os
import sys

import pandas as pd
import requests

url = os.environ.get("NEXTCLOSE_URL", "http://127.0.0.1:8000")
headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("NEXTCLOSE_KEY")) else {}
reply = requests.post(f"{url}/v1/forecasts", json={"tickers": sys.argv[1:]}, headers=headers, timeout=60)
if not reply.ok:
    sys.exit(reply.json()["detail"])
for error in reply.json()["errors"]:
    print(f"{error['requested']}: {error['detail']}", file=sys.stderr)
if not reply.json()["forecasts"]:
    sys.exit(1)

rows = pd.json_normalize(reply.json()["forecasts"], "forecast", ["ticker", "last_close"]).query("step == 10")
rows["width_percent"] = 100 * (rows["hi_80"] - rows["lo_80"]) / rows["last_close"].astype(float)
print(rows.sort_values("width_percent")[["ticker", "date", "lo_80", "hi_80", "width_percent"]].to_string(index=False))
