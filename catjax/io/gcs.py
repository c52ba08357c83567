"""The client for Google Cloud Storage, which `paths` imports when a gs:// path is first used."""

import logging
from typing import Any

import aiohttp
import gcsfs
from gcsfs.retry import HttpError, NonRetryableError
from google.auth.exceptions import GoogleAuthError

from catjax.errors import CatjaxError

# gcsfs logs a traceback for each failed request, which `_Client` reports in a line.
logging.getLogger("gcsfs").setLevel(logging.CRITICAL)

_LIST = "b/{}/o"  # The request for a bucket's objects, which gets a 404 only if there is no bucket.
_UNAUTHORIZED, _RANGE_PAST_END = 401, 416
_LOG_IN = "Run `gcloud auth application-default login`, or give the machine a service account"
_TRY_AGAIN = "Check the bucket's name and the network, and run the command again"


class _Client(gcsfs.GCSFileSystem):
    """Raises `CatjaxError` for the failed requests that gcsfs does not report as an `OSError`."""

    async def _request(self, method: str, path: str, *args: Any, **options: Any) -> Any:
        where = f"gs://{'/'.join(args[:2])}" if args else "the bucket"
        try:
            return await super()._request(method, path, *args, **options)
        except FileNotFoundError:
            if path != _LIST:
                raise
            raise CatjaxError(
                f"the bucket {where} does not exist. Check its name, or create it with "
                f"`gcloud storage buckets create {where}`"
            ) from None
        except HttpError as error:
            if error.code == _RANGE_PAST_END:  # gcsfs takes this for the end of a file.
                raise
            raise _failure(where, error, error.code == _UNAUTHORIZED) from None
        except (GoogleAuthError, NonRetryableError) as error:
            raise _failure(where, error, needs_login=True) from None
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise _failure(where, error, needs_login=False) from None


def client() -> gcsfs.GCSFileSystem:
    """Returns this process's client.

    It keeps no listing of a folder, since a kept one would hide what TensorStore, another host or
    another job has written there since.
    """
    return _Client(use_listings_cache=False, finalize_on_close=True)


def _failure(where: str, error: Exception, needs_login: bool) -> CatjaxError:
    cause = " ".join(str(error).split())[:300] or type(error).__name__
    return CatjaxError(f"cannot use {where} ({cause}). {_LOG_IN if needs_login else _TRY_AGAIN}")
