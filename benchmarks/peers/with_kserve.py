"""KServe, with no access log. Arguments: an ONNX file or a bundle, the port."""

import logging
import sys

import uvicorn
from graph import opened
from kserve import InferOutput, InferResponse, Model, ModelServer


class Peer(Model):
    def __init__(self, path):
        super().__init__("peer")
        self.graph = opened(path)
        self.ready = True

    async def predict(self, payload, headers=None):
        outputs = []
        for name, values in self.graph.run(
            {tensor.name: tensor.as_numpy() for tensor in payload.inputs}
        ).items():
            outputs.append(InferOutput(name, list(values.shape), "FP64", data=values.ravel().tolist()))
        return InferResponse(payload.id or "", self.name, outputs)


class OnLoopback(uvicorn.Config):
    """KServe has no setting for its address, and would listen on all."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options | {"host": "127.0.0.1"})


if __name__ == "__main__":
    uvicorn.Config = OnLoopback
    server = ModelServer(http_port=int(sys.argv[2]), enable_grpc=False, enable_latency_logging=False)
    logging.disable(logging.INFO)
    server.start([Peer(sys.argv[1])])
