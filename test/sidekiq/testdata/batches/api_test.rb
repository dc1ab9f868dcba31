# What the gem does with no worker. batches_test.go runs this, and the tests in worker_test.rb.
require_relative "helper"

class ApiTest < BatchTest
  def test_a_block_pushes_what_sidekiq_would_with_a_membership
    batch = Batch.new
    jids = batch.jobs do
      Note.perform_async("now")
      Note.set(queue: "low").perform_in(3600, "later")
      Note.perform_async("veto")
      Note.perform_bulk([["bulk"], ["veto"]])
      Retries.perform_later("IOError", 0)
      assert_empty waiting
    end
    assert_equal [4, 4, 0], counts(batch)
    assert_equal jids.sort, (waiting + scheduled).map { |job| job["jid"] }.sort
    assert_equal [batch.bid], (waiting + scheduled).map { |job| job["bid"] }.uniq
    assert_equal ["default"], Sidekiq::Queue.all.map(&:name)
    assert_in_delta Time.now + 3600, Sidekiq::ScheduledSet.new.first.at, 600

    Note.perform_async("now")
    own, member = waiting.values_at(-1, 0)
    assert_equal own.transform_values(&:class), member.except("bid", "drover_batch").transform_values(&:class)
  end

  def test_a_small_block_is_one_call_and_a_large_one_has_bounded_calls
    Batch.new.jobs {}
    assert_equal 1, script_calls { Batch.new.on(:success, Report).jobs { Nothing.perform_bulk([[]] * 1000) } }
    assert_equal 3, script_calls { Batch.new.jobs { Nothing.perform_bulk([[]] * 2001) } }
    assert_equal 2, script_calls { Batch.new.jobs { 3.times { Nothing.perform_async("x" * 600_000) } } }
    assert_equal ["running"], Sidekiq::BatchSet.new.map(&:state).uniq
    assert_equal 3, Sidekiq::BatchSet.new.size
  end

  def test_a_block_that_raises_pushes_nothing_and_can_be_run_again
    batch = Batch.new
    assert_raises(IOError) do
      batch.jobs do
        Nothing.perform_async
        Batch.new.jobs { Nothing.perform_async }
        raise IOError
      end
    end
    assert_empty redis("KEYS", "*")
    batch.jobs { Nothing.perform_async }
    assert_equal [1, 1, 0], counts(batch)
  end

  def test_a_block_that_is_left_early_does_not_lose_its_jobs_in_silence
    error = assert_raises(LocalJumpError) { Batch.new.jobs { break if Nothing.perform_async } }
    assert_match(/not pushed/, error.message)
    assert_raises(LocalJumpError) { -> { Batch.new.jobs { return if Nothing.perform_async } }.call }
    assert_equal :nothing_lost, Batch.new.jobs { break :nothing_lost }
    assert_nil Thread.new { Batch.new.jobs { Nothing.perform_async && Thread.exit } }.value
    assert_empty redis("KEYS", "*")
    assert_equal 1, Batch.new.jobs { next if Nothing.perform_async }.size
  end

  def test_an_inner_block_that_raises_loses_only_its_own
    parent = Batch.new
    parent.jobs do
      Note.perform_async("kept")
      assert_raises(IOError) { Batch.new.jobs { Note.perform_async("lost") && raise(IOError) } }
      Batch.new.jobs { Batch.new.jobs { Note.perform_async("deep") } }
    end
    assert_equal [["kept"], ["deep"]], waiting.map { |job| job["args"] }
    assert_equal [1, "running"], [parent.status.child_count, parent.status.state]
    assert_equal parent.bid, Batch.new(waiting.last["bid"]).parent.parent_bid
  end

  def test_autoflush_keeps_the_batch_open_and_gives_it_up_after_an_error
    batch = Batch.new.on(:success, Report)
    batch.autoflush = 2
    assert_raises(IOError) do
      batch.jobs do
        3.times { Nothing.perform_async }
        assert_equal 2, batch.remove_jobs(waiting.map { |job| job["jid"] })
        assert_equal "open", batch.status.state
        raise IOError
      end
    end
    assert_equal ["Nothing"] * 2, waiting.map { |job| job["class"] }
    assert_raises(Batch::Immutable) { batch.jobs { Nothing.perform_async } }
  end

  def test_an_error_leaves_a_reopened_batch_as_it_was
    batch = Batch.new
    batch.jobs { Nothing.perform_async }
    batch.autoflush = 1
    assert_raises(IOError) { batch.jobs { Nothing.perform_async && raise(IOError) } }
    assert_equal ["running", 2], [batch.status.state, batch.status.total]
  end

  def test_threads_and_fibers_have_their_own_blocks
    fibers = Array.new(2) { Fiber.new { Batch.new.tap { |batch| batch.jobs { 2.times { Fiber.yield Nothing.perform_async } } } } }
    2.times { fibers.each(&:resume) }
    Nothing.perform_async
    assert_equal [[2, 2, 0]] * 2, fibers.map { |fiber| counts(fiber.resume) }

    shared = Batch.new.on(:success, Report)
    jids = Array.new(4) { Thread.new { shared.jobs { 5.times { Nothing.perform_async && Thread.pass } } } }.flat_map(&:value)
    assert_equal 20, shared.remove_jobs(jids)
    assert_equal 1, callbacks.size
  end

  def test_jobs_and_on_may_follow_jobs
    batch = Batch.new
    batch.callback_queue = :low
    jids = batch.jobs { Nothing.perform_async } + batch.jobs { Nothing.perform_async }
    batch.on(:success, Report)
    batch.description = "late"
    assert_equal [true, false], [batch.include?(jids.first), batch.include?("other")]
    assert_empty callbacks("low")

    batch.remove_jobs(*jids)
    batch.on(:complete, Report).on(:death, Report)
    assert_equal [%w[success late], %w[complete late]], callbacks("low").map { |job| job["args"].first.values_at("event", "description") }
    assert_match "one `jobs` block", assert_raises(Batch::Immutable) { batch.jobs { Nothing.perform_async } }.message
  end

  def test_a_parent_waits_for_a_callback_that_its_child_is_given_late
    parent, child = Batch.new, Batch.new
    jids = parent.jobs { Nothing.perform_async && child.jobs {} }
    child.on(:success, Report)
    parent.remove_jobs(jids)
    assert_equal [1, "running"], [callbacks.size, parent.status.state]
  end

  def test_callbacks_go_to_the_list_of_the_jobs_with_times_in_sidekiqs_unit
    batch = Batch.new.on(:success, Report, "text" => "\x01\x02\x03 é %1")
    batch.remove_jobs(batch.jobs { Nothing.set(queue: "low").perform_async })
    job, callback = waiting("low")
    assert_equal({"text" => "\x01\x02\x03 é %1"}, callback["args"].last)
    assert_in_epsilon job["enqueued_at"], callback["enqueued_at"]
    assert_instance_of job["enqueued_at"].class, callback["enqueued_at"]
  end

  def test_a_retry_that_is_counted_after_its_copy_has_died_leaves_the_member_dead
    batch = Batch.new
    jids = batch.jobs { 2.times { Nothing.perform_async } }
    Store.change(Store.key(batch.bid), "count", "jobs", "dead", jids.first)
    Store.change(Store.key(batch.bid), "count", "jobs", "retried", *jids)
    assert_equal [[jids.first], 2], [batch.status.dead_jids, batch.status.failures]
  end

  def test_an_empty_batch_succeeds
    batch = Batch.new.on(:success, Report)
    assert_empty batch.jobs {}
    assert_equal 1, callbacks.size
    status = Batch::Status.new(batch.bid)
    status.join
    assert_in_delta status.success_at + 86_400, status.expires_at, 1
    assert_equal({"is_complete" => true, "bid" => batch.bid, "total" => 0}, JSON.parse(status.to_json).slice("is_complete", "bid", "total"))
    status.delete
    assert_raises(Batch::NoSuchBatch) { Batch.new(batch.bid) }
  end

  def test_bad_input_is_refused_by_name
    {
      /no event/ => -> { Batch.new.on(:finish, Report) },
      /named class/ => -> { Batch.new.on(:success, "report") },
      /new instance/ => -> { Batch.new.on(:success, proc {}) },
      /positive/ => -> { Batch.new.autoflush = 0 },
      /1,000 bytes/ => -> { Batch.new.tap { |batch| batch.description = "x" * 1001 }.jobs {} },
      /one word/ => -> { Batch.new.jobs { Sidekiq::Client.push("class" => Nothing, "args" => [], "jid" => "a b") } },
      /another Redis/ => -> { Batch.new.jobs { Sidekiq::Client.via(ConnectionPool.new {}) { Nothing.perform_async } } }
    }.each { |message, code| assert_match message, assert_raises(ArgumentError, &code).message }
    ["unknown", "a:jobs:unrun", ""].each { |bid| assert_raises(Batch::NoSuchBatch) { Batch::Status.new(bid) } }
    assert_empty redis("KEYS", "*")
  end

  def test_a_job_that_would_wait_for_a_transaction_stays_in_its_block
    return pass unless defined?(Sidekiq::TransactionAwareClient)

    require "active_record"
    require "active_job/enqueue_after_transaction_commit"
    ActiveJob::Base.include(ActiveJob::EnqueueAfterTransactionCommit)
    ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
    Retries.enqueue_after_transaction_commit = :always
    batch = Batch.new
    ActiveRecord::Base.transaction do
      batch.jobs do
        Retries.perform_later("IOError", 0)
        Sidekiq::TransactionAwareClient.new.push("class" => Nothing, "args" => [])
      end
    end
    assert_equal [2, 2, 0], counts(batch)
  end

  private

  def scheduled = Sidekiq::ScheduledSet.new.map(&:item)

  def callbacks(list = "default") = waiting(list).select { |job| job["class"] == "Drover::Batch::Callback" }

  def script_calls
    calls = -> { redis("INFO", "commandstats")[/cmdstat_evalsha:calls=(\d+)/, 1].to_i }
    before = calls.call
    yield
    calls.call - before
  end
end
