"""How the service's processes log."""

import logging


def set_up_logging(level: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("consift_api", "consift_services", "consift_worker"):
        logging.getLogger(package).setLevel(level)
