"""The least that oTree needs in order to run the `trials` app."""

SESSION_CONFIGS = [{"name": "trials", "app_sequence": ["trials"], "num_demo_participants": 1}]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 0, "participation_fee": 0}
LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "GBP"
ADMIN_USERNAME = "admin"
SECRET_KEY = "only-for-a-benchmark-on-loopback"
