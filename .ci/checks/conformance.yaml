# The scenarios that the client is expected to fail. One that passes fails the check too.
client:
  # A client should drop a tool whose `x-mcp-header` marks are invalid. An auditor must not: clients
  # on other transports still call it, and a bad mark would hide a tool from the audit.
  - http-invalid-tool-headers

  # A warning that the client asks for no refresh token. An audit is short, and must not be given
  # lasting access.
  - auth/offline-access-scope:sep-2207-client-metadata-grant-types

  # Extensions that are not implemented. A token from the first three can be passed with --header.
  - auth/client-credentials-jwt # signs its request with a private key
  - auth/enterprise-managed-authorization # exchanges a token from the company's identity provider
  - auth/wif-jwt-bearer # presents a workload identity
  - auth/dpop # binds the token to a key
  - auth/dpop-nonce # the same, with a nonce

# The four `sep-2640-client-*` scenarios are not run: they skip a client that loads no skills.
