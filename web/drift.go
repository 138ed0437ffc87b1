package web

func (a *app) driftRoutes() {
	a.page("GET /stacks/{stack}/drift", ofStack(func(v *visit, head stackHead) error {
		s := head.tab("drift")
		return v.show(s, head)
	}))
}
