# Jobs for the tests of several processes and of memory, on Sidekiq or Resque.
if defined?(Resque)
  require_relative "resque_app"
else
  require_relative "app"
  Sidekiq.configure_server do |config|
    Sidekiq::CLI.instance.identity
    %i[startup quiet shutdown].each { |event| config.on(event) { note "#{event} #{Process.pid}" } }
  end
end
note "loaded"

def job(name, &body)
  job_class = Object.const_set(name, Class.new(defined?(Resque) ? Object : Base))
  job_class.send(defined?(Resque) ? :define_singleton_method : :define_method, :perform, &body)
end

job :Holds do |key|
  note "holding", key, Process.pid
  wait_for key
end

job(:Exits) { exit!(7) }

KEPT = []

job :Grows do |megabytes|
  KEPT << "x" * (megabytes << 20)
end
