# frozen_string_literal: true

module Drover
  class Batch
    # Member is a running job's place in its batch. Only `drover_batch` says that a job has one:
    # a `bid` alone is that of Sidekiq Pro or sidekiq-batch.
    class Member
      FIELD = "drover_batch"

      class << self
        # A thread variable, so that the job's fibers see it.
        def current
          Thread.current.thread_variable_get(:drover_member)
        end

        def current=(member)
          Thread.current.thread_variable_set(:drover_member, member)
        end

        # An ActiveJob that has enqueued itself again has its membership in its own data.
        def membership_in(payload)
          membership = payload[FIELD]
          membership ||= payload["args"].first[FIELD] if payload["wrapped"] && payload["args"]&.first.is_a?(Hash)
          membership if membership.is_a?(String)
        end

        # The fields that put a job in a batch. `bid` is for Sidekiq, which logs it.
        def enrol(payload, group, key, bid = Store.id(key))
          payload["bid"] ||= bid
          payload[FIELD] = "#{group} #{payload["jid"]} #{key}"
          payload
        end
      end

      attr_reader :membership, :list

      def initialize(membership, list)
        @membership = membership
        @list = list
      end

      def key
        parts.last
      end

      def bid
        Store.id(key)
      end

      def batch
        @batch ||= acting { Batch.new(bid) }
      end

      def valid?
        !Status.new(Store.status(key), key: key).invalidated? && Store.change(key, "has", *parts.first(2)) == 1
      rescue NoSuchBatch
        false
      end

      # Runs a block as this job, on whatever thread.
      def acting
        outer = Member.current
        Member.current = self
        yield
      ensure
        Member.current = outer
      end

      private

      def parts
        @membership.split(" ", 3)
      end
    end
  end
end
