# frozen_string_literal: true

module Drover
  class Batch
    # Hooks are the gem's changes to Sidekiq and ActiveJob. None of them is middleware, which every job would pay for.
    module Hooks
      # Takes a block's jobs once client middleware has let them through.
      module Client
        private

        def raw_push(payloads)
          filling = Filling.current
          own = filling && Member.current&.membership
          # A job that enqueues itself again keeps the place that it has.
          return super if filling.nil? || (own && own == Member.membership_in(payloads.first))

          filling.add(payloads, redis_pool)
          true
        end
      end

      # A job that waited for a transaction to commit would miss its block, and the batch would finish without it.
      module TransactionAwareClient
        def push(item)
          Filling.current ? @redis_client.push(item) : super
        end
      end

      # The same, for enqueue_after_transaction_commit.
      module ActiveJob
        private

        def raw_enqueue
          Filling.current ? ::ActiveJob::Enqueuing.instance_method(:raw_enqueue).bind_call(self) : super
        end
      end

      module Processor
        private

        def dispatch(payload, list, json)
          membership = Member.membership_in(payload)
          return super unless membership

          member = Member.new(membership, list)
          super do |job|
            job.instance_variable_set(:@drover_member, member)
            member.acting { yield job }
          end
        end
      end

      # In a job that is in none of Drover's batches, these leave the answer to any other gem that has batches.
      module Job
        # Sidekiq calls this on a job that has `bid`.
        def bid=(bid)
          defined?(super) ? super : bid
        end

        def bid
          @drover_member ? @drover_member.bid : (super if defined?(super))
        end

        def batch
          @drover_member ? @drover_member.batch : (super if defined?(super))
        end

        def valid_within_batch?
          return @drover_member.valid? if @drover_member

          defined?(super) ? super : true
        end
      end

      Sidekiq::Client.prepend(Client)
      Sidekiq::Job.prepend(Job)
      if Gem::Version.new(Sidekiq::VERSION) >= Gem::Version.new("6.5")
        require "sidekiq/transaction_aware_client"
        Sidekiq::TransactionAwareClient.prepend(TransactionAwareClient)
      end
      Sidekiq.configure_server do
        require "sidekiq/processor"
        Sidekiq::Processor.prepend(Processor)
      end
      if defined?(::ActiveSupport)
        require "active_support/lazy_load_hooks"
        ::ActiveSupport.on_load(:active_job) { prepend Hooks::ActiveJob }
      end
    end
  end
end
