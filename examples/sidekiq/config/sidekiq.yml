:max_retries: 10
:dead_max_jobs: 1000
