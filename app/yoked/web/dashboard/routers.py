"""Every router of the dashboard and of the researchers' API."""

from yoked.web.dashboard import results, sign_in, worker_banner

ROUTERS = (
    results.router,
    sign_in.router,
    worker_banner.router,
)
