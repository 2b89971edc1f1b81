"""Reads a call by its protocol, and answers it."""

from pavecast.errors import PavecastError
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call, Request
from pavecast.http.inference.v1 import FileRequest, JsonRequest
from pavecast.http.inference.v2 import TensorRequest
from pavecast.http.replies import Reply, refusal


def read(endpoints: Endpoints, call: Call) -> Request:
    if call.job is None:
        return TensorRequest(endpoints, call)
    endpoint = endpoints.get(call.model, call.job)
    return JsonRequest(endpoint, call) if call.sent is None else FileRequest(endpoint, call, call.sent)


def answer(endpoints: Endpoints, call: Call) -> Reply:
    try:
        return read(endpoints, call).answer()
    except PavecastError as error:
        return refusal(error, open_inference=call.job is None)
