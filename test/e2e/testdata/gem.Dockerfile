# Ruby, with a git that finds Drover's URL in a repository that the build is given.
FROM docker.io/library/ruby:3.1
COPY . /srv/drover.git
RUN git config --system url./srv/drover.git.insteadOf https://github.com/drover-queue/drover
