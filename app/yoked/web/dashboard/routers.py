"""Every router of the dashboard and of the researchers' API."""

from yoked.web.dashboard import sign_in, worker_banner

ROUTERS = (
    sign_in.router,
    worker_banner.router,
)
