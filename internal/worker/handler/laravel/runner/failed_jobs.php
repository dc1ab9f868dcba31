<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\Failed\DatabaseFailedJobProvider;
use Illuminate\Queue\Failed\NullFailedJobProvider;

/** The app's store of failed jobs. A row's id is the one that `queue:retry` takes. */
final class FailedJobs
{
    private Application $app;

    public function __construct(Application $app)
    {
        $this->app = $app;
    }

    /** Returns the new row's id, or nothing if the app keeps no failed jobs. */
    public function add(Job $job): string
    {
        $failer = $this->app['queue.failer'];
        if ($failer instanceof NullFailedJobProvider) {
            return '';
        }
        // The row would be lost with a transaction that the job has left open.
        Transactions::abandon($this->app);
        if (!$failer instanceof DatabaseFailedJobProvider) {
            // These stores refuse a second row for one uuid.
            $this->forget($job->uuid());
        }
        $payload = $job->getRawBody();
        if (isset($job->payload()['createdAt'])) {
            // queue:retry keeps that time, by which the job would expire at once. This voids it.
            $payload = substr(rtrim($payload), 0, -1) . ',"drover_dead":true}';
        }
        return (string) ($failer->log($job->getConnectionName(), $job->getQueue(), $payload, $job->death) ?? $job->uuid());
    }

    /** @return object|null With an id and an exception. */
    public function rowOf(?string $uuid): ?object
    {
        $failer = $this->app['queue.failer'];
        if ($uuid === null) {
            return null;
        }
        if (!$failer instanceof DatabaseFailedJobProvider) {
            $row = $failer->find($uuid);
            return $row ? (object) $row : null;
        }
        // This older store numbers its rows, and has no column for the uuid.
        return (fn (): object => $this->getTable())->call($failer)->where('payload', 'like', "%\"uuid\":\"$uuid\"%")->first();
    }

    public function forget(?string $uuid): void
    {
        if ($row = $this->rowOf($uuid)) {
            $this->app['queue.failer']->forget($row->id);
        }
    }

    /**
     * @param array<array{row: string, uuid: string}> $lookups
     * @return string[] The id of each row, or '' where there is none. It is empty if the app keeps no failed jobs.
     */
    public function find(array $lookups): array
    {
        $failer = $this->app['queue.failer'];
        return $failer instanceof NullFailedJobProvider ? [] : array_map(function (array $lookup) use ($failer): string {
            if ($lookup['row'] === '') {
                return (string) ($this->rowOf($lookup['uuid'])->id ?? '');
            }
            return $failer->find($lookup['row']) ? $lookup['row'] : '';
        }, $lookups);
    }
}
