"""`tocsin worker`"""

from typing import Annotated

import typer


def command(
    once: Annotated[
        bool, typer.Option("--once", help="Exit when everything sent so far is assessed.")
    ] = False,
) -> None:
    """Store the posts that come through Kafka, and assess those that are pending."""
    from ..agents.worker import Worker
    from ..core.service import Service, start_logging
    from ..core.settings import load_settings
    from ..models import load
    from ..models.serving import Serving
    from ..storage.database import open_database
    from ..storage.models import ModelStore

    settings = load_settings()
    start_logging()
    model = Serving(settings, load)
    with Service(settings, "worker") as service:
        database = service.closing(open_database(settings, service.stop))
        model.follow(ModelStore(database), service)
        worker = Worker(settings, database, model, service)
        worker.start()
        if once:
            worker.catch_up()
        else:
            service.wait()
