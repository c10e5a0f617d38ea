"""The routes that describe the served model."""

from typing import Any

from fastapi import APIRouter

from factfill.inference.label_listing import count_states
from factfill.web import response_schemas as responses
from factfill.web.dependencies import FormatterDep, LoaderDep, ModelDep
from factfill.web.quality_report import QualityReport, build_training_quality

router = APIRouter(tags=["Model"])


@router.get("/model", name="about", response_model=responses.ModelStatus)
def get_model_status(loader: LoaderDep, loaded: ModelDep, format_message: FormatterDep) -> Any:
    """The served model's name, sizes and verdict counts."""
    overlay = loaded.service.overlay
    return {
        **loaded.model.report,
        **count_states(overlay),
        "folder": loader.model_directory.absolute().name,
        "note": format_message(loaded.service.calibration_summary),
        "verdicts": overlay.history.count_labels(),
        "curators": overlay.history.events["curator"].drop_nulls().unique().sort().to_list(),
        "last_event_id": overlay.history.last_event_id,
        "loading": loader.is_loading or loader.get_current() is not loaded,
    }


@router.get("/quality", name="measured")
def get_quality(loaded: ModelDep, format_message: FormatterDep) -> QualityReport:
    """The metrics that training computed on its held-out facts."""
    note = loaded.service.calibration_summary
    return build_training_quality(loaded.model.report, note, format_message)
