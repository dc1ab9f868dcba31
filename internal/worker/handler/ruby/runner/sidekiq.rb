# frozen_string_literal: true

$TESTING = false
Drover::App.require_gem("sidekiq/cli", "the Queue's format needs the sidekiq gem")

module Drover
  # Server boots the app's own Sidekiq, as its command does, and swaps out the parts
  # that the worker provides: fetching, retrying, promoting and writing the heartbeat.
  module Server
    INTERRUPTION = Sidekiq::Shutdown
    VERSION = Gem::Version.new(Sidekiq::VERSION)
    CAPSULES = VERSION >= Gem::Version.new("7.a")

    class << self
      def run
        Checks.version
        $0 = "sidekiq" # Monitoring agents tell a Sidekiq server by its name.
        (CAPSULES ? Sidekiq::Config : Sidekiq.singleton_class).prepend(QueueRedis)
        cli = Sidekiq::CLI.instance
        Retention.hide_defaults
        parse_options(cli)
        Lists.adopt
        settings.redis = {}
        drop_replaced_middleware
        Processing.install
        cli.singleton_class.prepend(CLI)
        cli.singleton_class.prepend(Forking) if SETTINGS["forks"]
        cli.run
      end

      def quiet
        Process.kill("TSTP", Process.pid)
      end

      def stop
        Process.kill("TERM", Process.pid)
      end

      def dump_threads
        Process.kill("TTIN", Process.pid)
      end

      def logger
        Sidekiq.logger
      end

      def run_hooks(job, error)
        options[:reloader].call { Retrier.new(job).run_hooks(error) }
      end

      # What a configure_server block is given.
      def settings
        CAPSULES ? Sidekiq.default_configuration : Sidekiq
      end

      def options
        settings.respond_to?(:[]) ? settings : Sidekiq.options
      end

      def handle_exception(error, context)
        Sidekiq::CLI.instance.handle_exception(error, context)
      end

      private

      def parse_options(cli)
        flags = {"-c" => CONCURRENCY, "-t" => SETTINGS["drainSeconds"], "-r" => App.path, "-C" => SETTINGS["configFile"]}
        cli.parse(flags.compact.flatten.map(&:to_s))
      rescue SystemExit
        raise App.missing
      end

      # The worker writes execution metrics, and requeues an interrupted iterable job in one step.
      def drop_replaced_middleware
        replaced = %w[Sidekiq::Metrics::Middleware Sidekiq::Job::InterruptHandler]
        settings.server_middleware.entries.reject! { |entry| replaced.include?(entry.klass.name) }
      end
    end

    module CLI
      # Gems decide what to do at :startup, so by then the settings must be the Queue's again, whatever the app made of them.
      def fire_event(event, *)
        if event == :startup
          Checks.app unless SETTINGS["forks"] # The parent has made them.
          Findings.enforce
          Lists.adopt_for_startup
        end
        super
      end

      # By launch the app has loaded, so its gems' patches run inside ours.
      def launch(signals)
        # Sidekiq 6.4 reads from what this returns, which is true and not the pipe when a second signal is already buffered.
        signals.define_singleton_method(:wait_readable) { super() && self }
        Checks.started_app
        Findings.enforce
        Sidekiq::Launcher.prepend(Launcher)
        Sidekiq::Processor.prepend(Accounting)
        Sidekiq::WorkerKiller.prepend(WorkerKiller) if defined?(Sidekiq::WorkerKiller)
        super
      end

      # Sidekiq fires :shutdown while jobs still run, and apps end long ones by it. It fires only once.
      def handle_signal(signal)
        super
        fire_event(:shutdown, reverse: true) if signal == "TSTP" && RUNNER.shutting_down?
      end
    end

    # sidekiq-worker-killer would stop the whole worker, where only the runner has to go.
    module WorkerKiller
      private

      # The gem waits for its grace time, sends TERM, and kills the process if Sidekiq's timeout is too long in coming.
      def shutdown
        RUNNER.recycle(@grace_time + [@shutdown_wait, SETTINGS["drainSeconds"]].min)
      end
    end
  end
end

%w[redis lists own_lists launcher checks throttles retention payload retrier processor].each { |part| Drover.import("sidekiq_#{part}") }
%w[parent sidekiq_forking].each { |name| Drover.import(name) } if Drover::SETTINGS["forks"]
