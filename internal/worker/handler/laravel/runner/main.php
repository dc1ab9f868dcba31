<?php

declare(strict_types=1);

$droverConnection = $droverSettings['connection'] ?: (string) $app['config']['queue.default'];
while ((($droverRequest = $droverChannel->receive())['do'] ?? null) === 'examine') {
    $droverChannel->send('findings', (new Drover\Laravel\Checks($app, $droverConnection))->answer($droverRequest['examine'] ?? []));
}
if (($droverRequest['do'] ?? null) === 'serve') {
    exit(Drover\Laravel\WorkCommand::serve($app, $droverChannel));
}
