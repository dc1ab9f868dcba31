<?php

declare(strict_types=1);

return [
    'default' => 'redis',
    'connections' => ['redis' => ['driver' => 'redis', 'connection' => 'default', 'queue' => 'default', 'retry_after' => 90]],
    // The shop has no database, so only Drover keeps its failed jobs.
    'failed' => ['driver' => null],
];
