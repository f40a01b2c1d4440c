package rules

// Losses returns, in words and each once, the damage that has been found. A loss is stored until it
// has been returned, so the gateway also learns of one that a command found. It does not block.
func (s *Store) Losses() []string {
	s.lossMu.Lock()
	defer s.lossMu.Unlock()
	losses := s.losses
	if len(losses) > 0 {
		s.losses = nil
		for name := range s.told {
			s.told[name] = true
		}
	}
	return losses
}

func (s *Store) noteLosses() {
	s.lossMu.Lock()
	defer s.lossMu.Unlock()
	for _, r := range s.disk.now.sorted(kindLoss) {
		if _, known := s.told[r.name]; !known {
			s.told[r.name] = false
			s.losses = append(s.losses, r.body)
		}
	}
}

// toldLosses lists the stored losses that have been reported. The caller holds mu.
func (s *Store) toldLosses() []recordID {
	s.lossMu.Lock()
	defer s.lossMu.Unlock()
	var ids []recordID
	for name, told := range s.told {
		if id := (recordID{kindLoss, name}); told && s.disk.now.records[id] != nil {
			ids = append(ids, id)
		}
	}
	return ids
}
