package v1alpha1

// The rules on url sit on the struct, because a rule on the field would repeat
// the rejected value, password included, in its error.

// RedisSpec says how to reach a Redis or Valkey server. A short host name
// resolves as it would from the Queue's namespace.
// +kubebuilder:validation:XValidation:rule="[has(self.url), has(self.urlSecretRef), has(self.sentinel)].filter(set, set).size() <= 1",message="set only one of url, urlSecretRef and sentinel"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || self.url.matches('^((rediss?|tcp)://[^/?# ][^ ]*|[-._a-zA-Z0-9]+(:[0-9]+){0,2}(/[0-9]+)?)$')",fieldPath=".url",message="must be a redis://, rediss:// or tcp:// URL with a host, or host:port"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !self.url.matches('(?i)://.*:.*@|password=')",fieldPath=".url",message="must not hold a password: use passwordSecretRef, or put the whole URL in urlSecretRef"
// +kubebuilder:validation:XValidation:rule="!has(self.url) || !self.url.contains('@') || has(self.passwordSecretRef)",fieldPath=".url",message="must not hold a password, which a word before @ is unless passwordSecretRef is set"
type RedisSpec struct {
	// URL is a `redis://`, `rediss://` or `tcp://` URL without a password, or `host:port`.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	URL string `json:"url,omitempty"`
	// URLSecretRef holds the URL, which may then include a password.
	// +optional
	URLSecretRef *SecretKeyRef `json:"urlSecretRef,omitempty"`
	// Sentinel finds the current master, in place of a URL.
	// +optional
	Sentinel *Sentinel `json:"sentinel,omitempty"`
	// Username is the ACL user. It overrides the one in the URL.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Username string `json:"username,omitempty"`
	// PasswordSecretRef holds the password. It overrides the one in the URL.
	// +optional
	PasswordSecretRef *SecretKeyRef `json:"passwordSecretRef,omitempty"`
	// TLS turns TLS on, as a `rediss://` URL does.
	// +optional
	TLS *TLS `json:"tls,omitempty"`
	// Prefix is the key namespace, without its colon. The default is none for
	// Sidekiq and `resque` for Resque. For Laravel it is the whole of the app's
	// `REDIS_PREFIX`, such as `shop_database_`, and the default is none.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Prefix string `json:"prefix,omitempty"`
	// Promotion says who moves due scheduled jobs and retries to their lists.
	// All, the default, lets Drover do it. None leaves it to the stock servers on this Redis, and to Sidekiq's poller under the ruby handler.
	// +kubebuilder:validation:Enum=All;None
	// +optional
	Promotion string `json:"promotion,omitempty"`
}

// Sentinel names a master that Redis Sentinel watches.
type Sentinel struct {
	// MasterName is the name that the sentinels know the master by.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	MasterName string `json:"masterName"`
	// Addresses are the sentinels, each as `host:port`.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=300
	// +kubebuilder:validation:items:Pattern=`^([-._a-zA-Z0-9]+|\[[:.a-fA-F0-9]+\]):[0-9]{1,5}$`
	// +listType=atomic
	Addresses []string `json:"addresses"`
	// Database is the database number on the master.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Database int32 `json:"database,omitempty"`
	// PasswordSecretRef holds the sentinels' own password.
	// +optional
	PasswordSecretRef *SecretKeyRef `json:"passwordSecretRef,omitempty"`
}

// TLS configures an encrypted connection.
// +kubebuilder:validation:XValidation:rule="!has(self.insecureSkipVerify) || !self.insecureSkipVerify || !has(self.caSecretRef)",message="insecureSkipVerify would ignore caSecretRef: set only one"
type TLS struct {
	// CASecretRef holds PEM certificates to trust in place of the system's.
	// +optional
	CASecretRef *SecretKeyRef `json:"caSecretRef,omitempty"`
	// ClientCertSecretRef names a Secret whose `tls.crt` and `tls.key` are presented to the server.
	// +optional
	ClientCertSecretRef *LocalRef `json:"clientCertSecretRef,omitempty"`
	// ServerName is the name to ask for and to expect in the certificate. The default is the host's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	ServerName string `json:"serverName,omitempty"`
	// InsecureSkipVerify accepts any certificate, and so any server that is on the way.
	// +optional
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
}
