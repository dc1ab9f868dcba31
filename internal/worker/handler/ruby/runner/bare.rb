# frozen_string_literal: true

module Drover
  # A bare job was enqueued by Drover, which cannot see the app's classes. Before its first
  # run, Bare does to it what the app's client would have done, and the worker keeps the result.
  module Bare
    MARK = "drover_bare"
    # A line of the journal is bounded, and a payload may be longer.
    PART_BYTES = 1 << 16
    KEYWORDS = %i[key keyreq keyrest].freeze

    class << self
      # These return the payload to run, or nil if the app has dropped the job or enqueued it elsewhere.

      def for_sidekiq(job, message)
        item = unmarked(message).compact
        job_class = Object.const_get(item["class"])
        if active_job?(job_class)
          return dropped(item) unless (data = serialize(job_class, item))

          item.merge!("class" => ::ActiveJob::QueueAdapters::SidekiqAdapter::JobWrapper, "wrapped" => job_class, "args" => [data])
        elsif job_class.respond_to?(:get_sidekiq_options)
          item["class"] = job_class
        end
        client = Sidekiq::Client.new.extend(Intercepting)
        client.taken_from = job.queue_name
        return dropped(message) unless client.push(item)

        client.kept && replace(job, Sidekiq.dump_json(client.kept))
      end

      def for_resque(job, message)
        item = unmarked(message)
        job_class = Object.const_get(item["class"])
        if active_job?(job_class)
          return dropped(item) unless (data = serialize(job_class, item))

          job_class = ::ActiveJob::QueueAdapters::ResqueAdapter::JobWrapper
          item.merge!("class" => job_class.name, "args" => [data])
        end
        kept, accepted = ResqueArrival.intercept(job.queue_name, job_class, item["args"])
        return replace(job, JSON.generate(item.merge(kept))) if kept

        dropped(message) unless accepted
      end

      private

      def unmarked(message)
        message.reject { |key, _| key == MARK }
      end

      def dropped(message)
        warn "drover: the app refused to enqueue a #{message["class"]} job, so it does not run"
      end

      def replace(job, payload)
        0.step(payload.bytesize - 1, PART_BYTES) do |offset|
          RUNNER.journal.write("part #{job.id} #{payload.byteslice(offset, PART_BYTES)}\n", Float::INFINITY)
        end
        RUNNER.journal.write("completed #{job.id}\n", Float::INFINITY)
        job.payload = payload
      end

      def active_job?(job_class)
        defined?(::ActiveJob::Base) && job_class.is_a?(Class) && job_class < ::ActiveJob::Base
      end

      # Returns what perform_later gives the adapter, or nil if a callback aborts.
      def serialize(job_class, item)
        args = item.dig("drover", "follow_up") ? unreserved(item["args"]) : ::ActiveJob::Arguments.deserialize(item["args"])
        keywords = keywords_last?(job_class, args) ? args.pop.transform_keys(&:to_sym) : {}
        active_job = job_class.new(*args, **keywords)
        active_job.queue_name = item["queue"]
        data = nil
        active_job.run_callbacks(:enqueue) { data = active_job.serialize }
        data
      end

      # JSON has no keyword arguments, so a last object stands for them where perform takes some.
      def keywords_last?(job_class, args)
        kinds = job_class.instance_method(:perform).parameters.map(&:first)
        args.last.is_a?(Hash) && args.size > kinds.count(:req) && (kinds & KEYWORDS).any?
      end

      # A follow-up's argument is a dead payload. ActiveJob would refuse the keys
      # that it reserves, or look up records that may be why the job died.
      def unreserved(value)
        case value
        when Array then value.map { |member| unreserved(member) }
        when Hash then value.to_h { |key, member| [key.sub(/\A_aj_/, "aj_"), unreserved(member)] }
        else value
        end
      end
    end

    # Keeps the payload that a Sidekiq client would push, unless middleware has sent it to another list or time.
    module Intercepting
      attr_writer :taken_from
      attr_reader :kept

      private

      def raw_push(payloads)
        payload = payloads.first
        return super if payload.key?("at") || payload["queue"] != @taken_from

        @kept = payload
      end
    end
  end
end
