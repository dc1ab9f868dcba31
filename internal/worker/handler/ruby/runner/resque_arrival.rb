# frozen_string_literal: true

module Drover
  # ResqueArrival takes a job through the steps by which it would have reached a stock worker, since gems hook into them.
  module ResqueArrival
    DELAYED_MARK = "was_delayed"
    ENQUEUE_HOOK = /\A(before|after)_(enqueue|schedule|delayed_enqueue)/
    # How long a thread rests after a gem has held its job back.
    HELD_FOR = 1
    # How often, and how many seconds apart, a job of resque_solo looks for its lock. A retry has none.
    LOCK_LOOKS = 25
    LOCK_PAUSE = 0.02

    Offer = Struct.new(:job, :taken)

    # While a thread has a job on offer, that is all that it can pop.
    module Offering
      def pop_from_queue(queue)
        offer = Thread.current[:drover_offer]
        return super unless offer
        return if offer.taken || queue.to_s != offer.job.queue_name

        offer.taken = true
        offer.job.payload
      end
    end

    Interception = Struct.new(:queue, :class_name, :kept)

    # While a thread awaits a job, the first of that class and list is kept and not pushed.
    module Intercepting
      def push_to_queue(queue, payload)
        awaited = Thread.current[:drover_interception]
        return super if awaited.nil? || awaited.kept || queue.to_s != awaited.queue

        item = Resque.decode(payload)
        (item["class"] == awaited.class_name) ? awaited.kept = item : super
      end
    end

    class << self
      def install
        Resque::DataStore.prepend(Offering, Intercepting, Copies::ResqueStore) # A job that is kept is no copy.
        @enqueue_patched = [Resque.method(:enqueue_to), Resque.method(:push), Resque::Job.method(:create)].any? { |step| ResqueApp.patch_of(step) }
      end

      # Returns the Resque::Job to perform, or nil if the app has dropped the job, replaced it or held it back.
      def admit(job)
        bare = marked(job, Bare::MARK)
        return if bare && !Bare.for_resque(job, bare.payload)

        delayed = marked(job, DELAYED_MARK)
        return reserve(job) unless delayed && hooked?(delayed)

        enqueue(delayed)
        nil
      end

      # Lets gems see that a job which will not run has left its list, so that they free its lock.
      def release(job)
        offer(job) unless marked(job, DELAYED_MARK) || marked(job, Bare::MARK)
      end

      # Enqueues a job as the app would, but for the push. Returns what would have been pushed, and what the app answered.
      def intercept(queue, job_class, args)
        awaited = Thread.current[:drover_interception] = Interception.new(queue, job_class.to_s)
        answer = enqueue_to(queue, job_class, args)
        [awaited.kept, answer]
      ensure
        Thread.current[:drover_interception] = nil
      end

      def plain(job)
        Resque::Job.new(job.queue_name, Resque.decode(job.payload))
      end

      private

      def marked(job, mark)
        stock = plain(job) if job.payload.include?(mark)
        stock if stock && stock.payload[mark]
      end

      def hooked?(stock)
        return false unless stock.has_payload_class?

        @enqueue_patched || stock.payload_class.respond_to?(:scheduled) || stock.payload_class.methods.any?(ENQUEUE_HOOK)
      end

      # The hooks may drop the job, change it or lock it, so what they enqueue takes its place.
      def enqueue(stock)
        return Resque::Scheduler.enqueue_from_config(stock.payload.merge("queue" => stock.queue)) if defined?(Resque::Scheduler)

        enqueue_to(stock.queue, stock.payload_class, stock.args)
      end

      # A class with a way of its own to be enqueued, as resque-status has, offers it to others as `scheduled`.
      def enqueue_to(queue, job_class, args)
        job_class.respond_to?(:scheduled) ? job_class.scheduled(queue, job_class.to_s, *args) : Resque.enqueue_to(queue, job_class, *args)
      end

      def reserve(job)
        await_solo_lock(plain(job)) if defined?(::ResqueSolo::Queue)
        stock, taken = offer(job)
        return stock if taken

        Server.logger.warn("Drover: a gem holds back the jobs of #{job.queue_name}, in Resque.reserve")
        sleep HELD_FOR
        job.outcome = "returned"
        nil
      end

      # With redis 5, the gem sets a job's lock only after it has pushed the job. Drover
      # takes jobs soon enough to unlock first, which would leave the lock for ever.
      def await_solo_lock(stock)
        return unless ::ResqueSolo::Queue.is_unique?(stock.payload)

        LOCK_LOOKS.times do
          break if ::ResqueSolo::Queue.queued?(stock.queue, stock.payload)

          sleep LOCK_PAUSE
        end
      end

      def offer(job)
        offer = Thread.current[:drover_offer] = Offer.new(job, false)
        stock = Resque.reserve(job.queue_name)
        # A gem has found some other job by its own means, and nothing here could answer for it.
        Resque.push(stock.queue, stock.payload) if stock && !offer.taken
        [stock, offer.taken]
      ensure
        Thread.current[:drover_offer] = nil
      end
    end
  end
end
