"""MLServer, with no separate workers and no access log. Arguments: an ONNX file or a bundle, the port."""

import asyncio
import os
import sys
import tempfile

from graph import opened
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse
from mlserver.utils import install_uvloop_event_loop


class Model(MLModel):
    async def load(self):
        self.graph = opened(sys.argv[1])
        return True

    async def predict(self, payload):
        results = self.graph.run({tensor.name: NumpyCodec.decode_input(tensor) for tensor in payload.inputs})
        outputs = [NumpyCodec.encode_output(name, values) for name, values in results.items()]
        return InferenceResponse(model_name=self.name, outputs=outputs)


async def main():
    ports = {"http_port": int(sys.argv[2]), "grpc_port": 0, "metrics_port": 0}
    server = MLServer(Settings(host="127.0.0.1", debug=False, parallel_workers=0, **ports))
    await server.start([ModelSettings(name="peer", implementation=Model)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        install_uvloop_event_loop()
        asyncio.run(main())
