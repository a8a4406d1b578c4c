"""MLflow's web app, which `hmmx ui` serves through the entry-point group `mlflow.app`.

On a first visit MLflow opens an assistant panel that pushes the metrics out of view. This marks
the panel as seen. It is still one click away.
"""

from pathlib import Path

from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]

_SEEN = "localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"


def _index() -> str:
    page = Path(pages.static_folder, "index.html").read_text("utf-8")
    return page.replace("<head>", f"<head><script>{_SEEN}</script>", 1)


pages.view_functions["serve"] = _index
