"""A process that prepares work and times it on request. Each side of a comparison has one, in its own environment."""

import json
import os
import pkgutil
import subprocess
import sys
import time


class Worker:
    def __init__(self, python, environment):
        command = [python, "-m", __name__]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=environment, text=True, **pipes)

    def ask(self, *request):
        print(json.dumps(request, default=os.fspath), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or sys.exit(f"A worker failed at {request}."))

    def close(self):
        self.process.communicate()


def serve():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries print too.
    prepared = []
    for request in sys.stdin:
        match json.loads(request):
            case "call", name, arguments:
                reply = pkgutil.resolve_name(name)(*arguments)
            case "prepare", name, arguments:
                reply = len(prepared)
                prepared.append(pkgutil.resolve_name(name)(*arguments))
            case "time", number:
                start = time.perf_counter()
                prepared[number]()
                reply = time.perf_counter() - start
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
