package model

// Token is a bearer token's record. Its text is stored only as a hash.
type Token struct {
	ID        string `json:"id"`
	Principal string `json:"principal"`
}
