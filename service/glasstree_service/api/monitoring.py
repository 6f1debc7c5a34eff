"""The route that says whether a model is still right."""

from pydantic import Field

from glasstree.exporting import Audience
from glasstree.judging.live_use import Period
from glasstree.judging.monitoring import MonitoringJson, monitoring_json
from glasstree_service.access import Caller, Permission
from glasstree_service.api.model_json import StandingJson, standing_json
from glasstree_service.api.responses import Ok
from glasstree_service.api.routes import Routes
from glasstree_service.context import Service
from glasstree_service.usecases.monitoring import Periods, monitor

routes = Routes("Live use")


class MonitoringQuery(Periods):
    audience: Audience = Field("internal", description="`external` has rounded counts of whole periods, and no rates.")


class ModelMonitoringJson(MonitoringJson):
    model: StandingJson
    period: Period


@routes.get("/models/<model>/monitoring", needs=Permission.READ_MODELS)
def get_monitoring(service: Service, caller: Caller, model: str, query: MonitoringQuery) -> Ok[ModelMonitoringJson]:
    """Use, drift and outcomes by period, with findings on what has stopped holding."""
    stored, monitoring = monitor(service, caller, model, query)
    figures = monitoring_json(stored.model.seen_by(query.audience).tree, monitoring)
    return Ok({"model": standing_json(stored.record), "period": query.period, **figures})
