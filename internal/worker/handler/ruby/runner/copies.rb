# frozen_string_literal: true

module Drover
  # Copies keeps a member in its batch when the app enqueues it again, and keeps every other job that it enqueues out.
  # A copy is a sequel, which goes on with the job's work, or a stand-in, which counts only if the job is not performed after all.
  module Copies
    FIELD = "drover_batch"
    # The methods that may change the arguments of their copy: the runner's own, sidekiq-iteration's and resque-retry's.
    REWRITERS = %w[for_sidekiq admit reenqueue_iteration_job try_again].freeze
    RESQUE_HOOK = /\A(before_perform|on_failure)/

    # The running job, as far as its copies go.
    Member = Struct.new(:membership, :class_name, :args)

    # The data is all of an ActiveJob that reaches its adapter, and all that every scheduler keeps.
    module ActiveJob
      def serialize
        member = Copies.member
        own = member&.args&.first
        (own.is_a?(Hash) && own["job_id"] == job_id) ? super.merge(FIELD => member.membership) : super
      end
    end

    module SidekiqClient
      private

      def raw_push(payloads)
        Copies.member ? Copies.push(payloads) { super(payloads) } : super
      end
    end

    module ResqueStore
      def push_to_queue(queue, payload)
        return super unless Copies.member

        item = Resque.decode(payload)
        Copies.push([item]) { super(queue, item.key?(FIELD) || payload.include?(FIELD) ? JSON.generate(item) : payload) }
      end
    end

    module ResqueScheduler
      def delayed_push(timestamp, item)
        return super unless Copies.member

        copy = Resque.decode(JSON.generate(item))
        Copies.push([copy]) { super(timestamp, copy.key?(FIELD) ? item.merge(copy.slice(FIELD)) : item) }
      end
    end

    module ResqueJob
      def perform
        super.tap { |performed| RUNNER.backlog.current&.performed = performed }
      end
    end

    class << self
      def install
        ::ActiveSupport.on_load(:active_job) { prepend Copies::ActiveJob } if defined?(::ActiveSupport.on_load)
        return Sidekiq::Client.prepend(SidekiqClient) if SETTINGS["format"] == "Sidekiq"

        Resque::Job.prepend(ResqueJob)
        Resque.singleton_class.prepend(ResqueScheduler) if Resque.respond_to?(:delayed_push)
      end

      # Returns the calling thread's job if it is in a batch.
      def member
        job = RUNNER.backlog.current
        job.member = read(job.payload) if job && job.member.nil?
        job&.member || nil
      end

      # Corrects the items, and has the block push them.
      def push(items)
        job = RUNNER.backlog.current
        kind = nil
        items.each do |item|
          found = kind_of_copy(job, item) unless kind
          kind ||= found
          if found
            item[FIELD] = job.member.membership unless wrapped_membership(item)
          elsif item[FIELD] == job.member.membership
            item.delete(FIELD)
            item.delete("bid")
          end
        end
        yield.tap { job.copy = kind if kind }
      end

      # Whether the job goes on in a copy.
      def continues?(job)
        job.copy == :sequel || (job.copy == :stand_in && !job.performed)
      end

      private

      def read(payload)
        item = JSON.parse(payload) if payload.include?(FIELD)
        membership = item && (item[FIELD] || wrapped_membership(item))
        membership ? Member.new(membership, class_of(item), item["args"]) : false
      rescue JSON::ParserError
        false
      end

      def kind_of_copy(job, item)
        member = job.member
        return :sequel if wrapped_membership(item) == member.membership
        return if job.copy || job.performed || job.outcome || class_of(item) != member.class_name

        methods = caller_locations.map(&:base_label)
        return :sequel if (methods & REWRITERS).any?

        :stand_in if item["args"] == member.args && (methods.any?(RESQUE_HOOK) || RUNNER.in_middleware?(Thread.current))
      end

      def wrapped(item)
        data = item["args"]&.first if item["class"].to_s.end_with?("Wrapper")
        data.is_a?(Hash) ? data : {}
      end

      def wrapped_membership(item)
        wrapped(item)[FIELD]
      end

      def class_of(item)
        wrapped(item)["job_class"] || item["class"]
      end
    end
  end
end
