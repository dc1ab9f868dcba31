require_relative "application"
require_relative "../../app"

Rails.application.initialize!
Rails.application.executor.to_run { note "executor in" }
Rails.application.executor.to_complete { note "executor out" }
