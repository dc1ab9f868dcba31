# frozen_string_literal: true

module Drover
  module Server
    # Retrier stands where Sidekiq::JobRetry does. The worker decides what becomes
    # of a failed job, and this runs the app's hooks around the decision.
    class Retrier
      Handled = Sidekiq::JobRetry::Handled
      # What Sidekiq raises past the reloader and the job logger once it has dealt with a job's failure.
      HANDLED_LOCALLY = (VERSION < Gem::Version.new("7.3")) ? Sidekiq::JobRetry::Skip : Handled
      REPORTS_PAYLOAD = VERSION < Gem::Version.new("6.5")
      ACTIONS = {kill: "Dead", discard: "Discard"}.freeze
      FINAL_ACTIONS = ACTIONS.values.freeze
      ALL_ACTIONS = ["Retry", *FINAL_ACTIONS].freeze

      attr_writer :job

      def self.retry_option(job_class, message)
        return message["retry"] unless message["retry"].nil?

        job_class.get_sidekiq_options["retry"] if job_class.respond_to?(:get_sidekiq_options)
      end

      def initialize(job = nil)
        @job = job
        @verdict = nil
      end

      # Surrounds everything, including the search for the job's class.
      def global(_payload, _queue)
        yield
      rescue Handled
        raise
      rescue Exception => e
        raise Sidekiq::Shutdown if @job.interrupted?

        error = unwrap(e)
        settle(@class, error, Sidekiq.load_json(@job.payload))
        raise_handled(Handled, error)
      ensure
        @class = nil
      end

      # Surrounds the middleware and the job, inside the Rails reloader.
      def local(instance, _payload, _queue)
        yield
      rescue Handled
        raise
      rescue Exception => e
        raise Sidekiq::Shutdown if @job.interrupted?
        return @job.outcome = "yielded" if e.class.name == "Sidekiq::Job::Interrupted"

        @class = instance.class
        message = Sidekiq.load_json(@job.payload)
        # As in Sidekiq, the reloader sees the error of a job that is never retried.
        raise if Retrier.retry_option(@class, message) == false

        error = unwrap(e)
        settle(@class, error, message)
        raise_handled(HANDLED_LOCALLY, error)
      end

      # For a failure that did not pass through Sidekiq's dispatch.
      def run_hooks(error)
        message = visible(@job.payload)
        job_class = find_class(message["class"])
        tell_middleware(job_class, error, visible(@job.payload))
        settle(job_class, error, message)
        tell_error_handlers(error, message) unless error.is_a?(Expired) || error.is_a?(Cancelled)
      end

      # Lets middleware tell whether this error ends the job's last attempt.
      def show_forecast(job_class, error, message)
        verdict = @job.forecast(error, class_wishes(job_class, Sidekiq.load_json(@job.payload)))
        Payload.show_verdict(message, verdict.action != "Retry")
      end

      def tell_error_handlers(error, message)
        Payload.show_verdict(message, @verdict.action != "Retry") if @verdict && @job.outlook&.varies
        context = {context: "Job raised exception", job: message}
        context[:jobstr] = @job.payload if REPORTS_PAYLOAD
        Server.handle_exception(error, context)
      end

      private

      def visible(json)
        Payload.show_limit(Payload.load(json), @job.outlook)
      end

      # Gems such as sidekiq-batch hear of a failure only in middleware, so the error takes the place of the job.
      # A plain Error stands for one that middleware has seen already, and no gem knows of a bare job yet.
      def tell_middleware(job_class, error, message)
        return if error.instance_of?(Error) || message[Bare::MARK] || !job_class.respond_to?(:get_sidekiq_options)

        guard("Error calling middleware", message) do
          instance = job_class.new
          instance.jid = message["jid"]
          show_forecast(job_class, error, message)
          Server.settings.server_middleware.invoke(instance, message, @job.queue_name) do
            raise IN_MIDDLEWARE[error.class]&.new(error.message) || error
          end
        rescue Error
          nil
        end
      end

      # Hooks see one class of error for a timeout or a cancellation, wherever it struck.
      def unwrap(error)
        IN_MIDDLEWARE.key(error.class)&.new(error.message)&.tap { |stop| stop.set_backtrace(error.backtrace) } || error
      end

      def ask(error, wishes, payload_for)
        @verdict = @job.ask(error, wishes, payload_for)
      end

      # Sidekiq looks only at the cause, so a second backtrace would be wasted.
      def raise_handled(kind, error)
        raise kind, kind.name, [], cause: error
      end

      def settle(job_class, error, message)
        Forks.exit_child(error)
        @verdict = nil
        wishes = class_wishes(job_class, message)
        wishes[:backtrace] = backtrace(error) if message["backtrace"]
        owners = [message["wrapped"] && find_class(message["wrapped"]), job_class]
        retry_in = hook(owners, :sidekiq_retry_in_block)
        exhausted = hook(owners, :sidekiq_retries_exhausted_block)
        return @job.report(error, wishes) unless retry_in || exhausted || @job.outlook&.varies || Server.options[:death_handlers].any?

        verdict = ask(error, wishes, retry_in ? ALL_ACTIONS : FINAL_ACTIONS)
        if retry_in && verdict.action == "Retry"
          wishes.merge!(retry_wishes(retry_in, error, visible(verdict.payload)))
          return @job.report(error, wishes) unless wishes[:action]

          verdict = ask(error, wishes, FINAL_ACTIONS)
        end
        run_death_hooks(verdict, error, wishes, exhausted) unless verdict.action == "Retry"
      end

      def run_death_hooks(verdict, error, wishes, exhausted)
        message = visible(verdict.payload)
        answer = guard("Error calling retries_exhausted", message) { exhausted&.call(message, error) } if verdict.exhausted
        @job.report(error, wishes.merge(skipDead: true)) if answer == :discard
        if answer == :discard || verdict.action == "Discard"
          message["discarded_at"] = Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)
        end
        Server.options[:death_handlers].each do |handler|
          guard("Error calling death handler", message) { handler.call(message, error) }
        end
      end

      def retry_wishes(retry_in, error, message)
        guard("Failure scheduling retry using the defined `sidekiq_retry_in`, falling back to default", message) do
          answer = retry_in.call(message["retry_count"], error, message)
          {action: ACTIONS[answer], delay: (answer.to_i if answer.respond_to?(:to_i))}
        end || {}
      end

      # The worker reads the payload's own `retry`, but cannot see the class's.
      def class_wishes(job_class, message)
        return {} unless message["retry"].nil?

        case (option = Retrier.retry_option(job_class, message))
        when false then {action: "Discard"}
        when Integer then {maxRetries: option}
        else {}
        end
      end

      def hook(owners, name)
        owners.each do |owner|
          block = owner.respond_to?(name) && owner.public_send(name)
          return block if block
        end
        nil
      end

      def backtrace(error)
        lines = error.backtrace || []
        Server.options[:backtrace_cleaner]&.call(lines) || lines
      end

      def find_class(name)
        Object.const_get(name)
      rescue StandardError, ScriptError
        nil
      end

      def guard(context, message)
        yield
      rescue StandardError, ScriptError => e
        Server.handle_exception(e, {context: context, job: message})
        nil
      end
    end
  end
end
