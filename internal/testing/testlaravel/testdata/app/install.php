<?php

declare(strict_types=1);

foreach (['bootstrap/cache', 'storage/framework'] as $directory) {
    mkdir(__DIR__ . "/$directory", 0700, true);
}
(new PDO('sqlite:' . __DIR__ . '/storage/database'))->exec('
    pragma journal_mode = wal;
    create table failed_jobs (id integer primary key autoincrement, uuid text unique, connection text, queue text, payload text, exception text, failed_at text);
    create table job_batches (id text primary key, name text, total_jobs integer, pending_jobs integer, failed_jobs integer, failed_job_ids text,
        options text, cancelled_at integer, created_at integer, finished_at integer);
');

// The first boot writes the caches, for which several processes would otherwise race.
require __DIR__ . '/vendor/autoload.php';
(require __DIR__ . '/bootstrap/app.php')->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();
