<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Drover\Channel;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\Events\JobFailed;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Output\ConsoleOutput;

/** Laravel's `queue:work`, over Drover's Worker. */
final class WorkCommand extends \Illuminate\Queue\Console\WorkCommand
{
    private const WORDS = ['starting' => 'Processing', 'success' => 'Processed', 'released_after_exception' => 'Released', 'failed' => 'Failed'];
    private const WORDS_FOR_DELETED = ['starting' => 'Deleting', 'success' => 'Deleted'];

    /** Runs the command as artisan would, and returns its exit status. */
    public static function serve(Application $app, Channel $channel): int
    {
        // Jobs reach the worker by this name, to have it quit.
        $worker = $app->instance('queue.worker', new Worker($app['queue.worker'], $app, $channel));
        OverlapLocks::install();
        $kernel = $app->make(Kernel::class);
        $kernel->registerCommand(new self($worker, $app['cache.store']));
        $status = $kernel->handle($input = new ArgvInput(), new ConsoleOutput());
        $kernel->terminate($input, $status);
        return $status;
    }

    /** A plain line, since drawing Laravel's for a terminal takes longer than a short job. */
    protected function writeOutput(\Illuminate\Contracts\Queue\Job $job, $status, ?\Throwable $exception = null): void
    {
        $words = $job instanceof Job && $job->request['do'] === 'delete' ? self::WORDS_FOR_DELETED : self::WORDS;
        $line = '[' . date('Y-m-d H:i:s') . '][' . (is_string($job->uuid()) ? $job->uuid() : $job->getJobId()) . '] ' . ($words[$status] ?? $status) . ": {$job->resolveName()}";
        fwrite(STDOUT, addcslashes($line, "\0..\37\177") . "\n");
    }

    /** The Worker stores its own jobs. Laravel also logs those that they run on the sync connection. */
    protected function logFailedJob(JobFailed $event): void
    {
        if (!$event->job instanceof Job) {
            parent::logFailedJob($event);
        }
    }
}
