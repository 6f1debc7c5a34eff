"""The pages. A handler parses a form, calls the use case that the API calls, and renders a whole page.

The script sends the same forms and takes from the answer only the parts that it is told to, so there are no routes for
fragments, and a refusal is shown beside the form that caused it. There is no build step.

A new page or form keeps these promises:

- It acts on what it shows. Call the path's part `<model>`, and `routes` sends a name on to its id.
- No old result stays. `requests.js` empties a failed button's `data-into` parts, unless they are `data-lasting`.
- A second press does no harm. Put `forms.guard()` in the form, give the use case `result_id` or `job_id` from
  `repeats`, and call `confirm` before what cannot be undone.
- Nothing typed is lost. `remembering.js` refills fields, and after Back presses the `data-latest` button. A form of
  patient values sets `autocomplete="off"`, so that they end with the page.
- Messages use the page's words. Add a new option to `labels.LABELS` and to `training_form.fields_for`.
"""

from flask import Blueprint, Flask

from glasstree_service.web import (
    audit,
    comparison,
    editing,
    erasure,
    error_pages,
    keys,
    maps,
    models,
    monitoring,
    new_tables,
    outcomes,
    patients,
    progress,
    report,
    results,
    review,
    signing_in,
    static_files,
    successors,
    training,
)

_OF_A_MODEL = (report, maps, patients, new_tables, outcomes, monitoring, comparison, successors, editing, review)
PAGES = [area.pages for area in (signing_in, models, training, progress, results, *_OF_A_MODEL, audit, keys, erasure)]


def register(app: Flask) -> None:
    web = Blueprint("web", __name__)
    static_files.add_to(web)
    for pages in PAGES:
        pages.add_to(web)
    web.register_error_handler(Exception, error_pages.show)
    web.before_app_request(error_pages.show_if_lost)
    app.register_blueprint(web)
