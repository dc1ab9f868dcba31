<?php

// This runs in the global scope, so that the app's top-level variables are globals, as under the stock worker.

$droverRunner = new Drover\Runner(new Drover\Channel($droverRequests));
$droverApp = (string) getenv('APP_INCLUDE');
if ($droverApp !== '' && !is_file($droverApp)) {
    fwrite(STDERR, "handler.php.require names $droverApp, which is not a file (the working directory is " . getcwd() . ")\n");
    exit(1);
}

$droverAutoloader = Drover\Runner::autoloader($droverApp);
if ($droverAutoloader !== null) {
    require_once $droverAutoloader;
    $droverRunner->connect();
    $droverRunner->forbidStockWorker();
}
if ($droverApp !== '') {
    require_once realpath($droverApp);
    $droverRunner->connect();
}
$droverRunner->loaded(isset($logger) && is_object($logger) ? $logger : null);
