"""A forecast in Streamlit. Usage: streamlit run streamlit_page.py"""

import os

import pandas as pd
import requests
import streamlit as st

url = os.environ.get("NEXTCLOSE_URL", "http://127.0.0.1:8000")
headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("NEXTCLOSE_KEY")) else {}
ticker = st.text_input("Ticker", "SAMPLE:SP500")
reply = requests.get(f"{url}/v1/forecast", params={"ticker": ticker}, headers=headers, timeout=30)
made = reply.json()
if not reply.ok:
    st.text(made["detail"])
    st.stop()

rows = pd.DataFrame(made["forecast"]).set_index("date")
st.metric(f"80% range on {rows.index[0]}", f"{rows['lo_80'].iloc[0]:,.2f} to {rows['hi_80'].iloc[0]:,.2f}")
for notice in made["notices"]:
    st.text(notice["message"])
st.line_chart(100 * (rows[["lo_80", "close", "hi_80"]] / made["last_close"] - 1), y_label="% from the last close")
st.dataframe(rows)
