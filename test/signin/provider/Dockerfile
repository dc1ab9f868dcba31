# Run `npm ci` here first.
FROM docker.io/library/node:22
COPY . /provider
CMD ["node", "/provider/provider.mjs"]
