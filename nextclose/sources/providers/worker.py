"""The process in which one provider is asked: one JSON line in, one JSON line out.

FinanceDataReader sets no timeouts, so only a process that can be killed bounds a download.
"""

import faulthandler
import gc
import json
import os
import sys
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any
from urllib.error import HTTPError, URLError

import requests

from nextclose.sources.providers import direct

_ORPHAN_SECONDS = 60


def _answer(routes: Mapping[str, Callable[..., direct.Answer]], request: dict[str, Any]) -> direct.Answer:
    try:
        return routes[request.pop("route")](**request)
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", None)
        return {"failure": f"HTTP {status}", "slow_down": status == 429}
    except HTTPError as error:  # the listing comes through urllib
        return {"failure": f"HTTP {error.code}", "slow_down": error.code == 429}
    except (requests.ConnectionError, URLError) as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return {"failure": "a certificate that is not trusted" if untrusted else "no connection"}
    except Exception as error:
        # Only our own words go to clients: a library's may hold a proxy's address.
        return {"failure": str(error) if isinstance(error, direct.BadReplyError) else "a reply that cannot be read"}


def _library_routes() -> dict[str, Callable[..., direct.Answer]]:
    """A user waits for this import. Without charts, Arrow, BLAS threads and collections it takes half the time."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    unused: dict[str, Any] = {"FinanceDataReader.chart": SimpleNamespace(plot=None), "pyarrow": None}
    sys.modules.update(unused)
    gc.disable()
    from nextclose.sources.providers import through_fdr

    gc.freeze()
    gc.enable()
    return through_fdr.routes()


def main(provider: str) -> None:
    routes: dict[str, Callable[..., direct.Answer]] = {
        "daum": direct.daum,
        "naver-bars": direct.naver_bars,
        "naver-quotes": direct.naver_quotes,
        "yahoo-quotes": direct.yahoo_quote,
        "nasdaq": direct.nasdaq_earnings,
    }
    if provider not in routes:  # the direct routes are spared its time and memory
        routes = _library_routes()
    answers = sys.stdout
    print("{}", flush=True)  # started
    with open(os.devnull, "w", encoding="utf-8") as sys.stdout:  # the library prints its complaints
        for line in sys.stdin:
            faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True)  # in case the parent died
            print(json.dumps(_answer(routes, json.loads(line))), file=answers, flush=True)
            faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main(sys.argv[1])
