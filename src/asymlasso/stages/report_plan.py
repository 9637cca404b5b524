"""The jobs of the report, and what each is told about the config."""

from typing import Any

from asymlasso.stages.config import Config, Entry, Study
from asymlasso.stages.plan import Plan

SECTIONS = "results/report"
PAGE = "results/report.html"
CLAIMS = "results/claims.md"


def _about(config: Config, owner: Study | Entry) -> dict[str, Any]:
    methods = {
        method.name: {
            "name": method.name,
            "model": method.model,
            # The cell decides tau and q, and several gammas are told apart by the scores.
            "settings": settings.model_dump(
                mode="json", exclude={"tau", "q", *(["gamma"] if owner.gammas else [])}
            ),
        }
        for method, settings in config.variants(owner)
    }
    return {"name": owner.name, "title": owner.title or owner.name, "methods": [*methods.values()]}


def _study(config: Config, study: Study) -> dict[str, Any]:
    return _about(config, study) | {
        "kind": study.kind,
        "designs": [config.design(name).model_dump(mode="json") for name in study.designs],
        "errors": study.errors,
        "taus": study.taus or config.taus,
    }


def _entry(config: Config, entry: Entry) -> dict[str, Any]:
    return _about(config, entry) | {
        "file": entry.file,
        "response": entry.response,
        "folds": entry.folds.scheme,
        "reshape": entry.reshape and entry.reshape.model_dump(mode="json"),
    }


def add_report(plan: Plan) -> None:
    """A section for each study and data set, the page that joins them, and the claims."""
    config, sections = plan.config, []
    studies = [_study(config, study) for study in config.studies]
    for module, about in (
        *(("studies", study) for study in studies),
        *(("datasets", _entry(config, entry)) for entry in config.datasets),
    ):
        scores, folder = plan.scores[about["name"]], f"{SECTIONS}/{about['name']}"
        data = scores.needs[:1] if module == "datasets" else []
        function = f"asymlasso.report.{module}:run"
        told = {"settings": {"about": about}, "needs": [scores, *data]}
        sections.append(plan.add(function, f"{folder}.json", [folder], **told))
    plan.add(
        "asymlasso.report.page:run",
        "results/report.json",
        [PAGE],
        settings={"seed": config.seed, "simulated": bool(studies)},
        needs=sections,
        assets=("report/templates/page.html.j2",),
    )
    if studies:
        plan.add(
            "asymlasso.report.claims:run",
            "results/claims.json",
            [CLAIMS],
            settings={"studies": studies, "seed": config.seed},
            needs=[plan.scores[study.name] for study in config.studies],
            assets=("report/templates/claims.md.j2",),
        )
