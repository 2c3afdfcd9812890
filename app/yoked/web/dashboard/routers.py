"""Every router of the dashboard and of the researchers' API."""

from yoked.web.dashboard import (
    accounts,
    data,
    launch,
    monitor,
    own_account,
    payments,
    recruitment,
    results,
    session,
    session_stream,
    settings,
    sign_in,
    studies,
    study_api,
    trying,
    worker_banner,
)

ROUTERS = (
    accounts.router,
    launch.router,
    monitor.router,
    own_account.router,
    session.router,
    session_stream.router,
    settings.router,
    studies.router,
    study_api.router,
    trying.router,
    data.router,
    payments.router,
    recruitment.router,
    results.router,
    sign_in.router,
    worker_banner.router,
)
