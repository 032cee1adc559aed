package sandbox

type tagResourceInput struct {
	ResourceARN string
	Tags        []ecsTag
}

// tagResource knows only services.
func (c *Cloud) tagResource(_ request, in tagResourceInput) (any, error) {
	service, found := c.ecs.services.get(c.now, in.ResourceARN)
	if !found {
		return nil, refuse("ResourceNotFoundException", "The specified resource could not be found.")
	}
	service.Tags = service.Tags.with(tagsOf(in.Tags))
	c.changeService(service, false)
	return struct{}{}, nil
}
