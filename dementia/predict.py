"""python -m dementia.predict"""

from rbafe.core.commands.on_run import predict

if __name__ == "__main__":
    predict("dementia")
